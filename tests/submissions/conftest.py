import csv
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from dqops.core.paths import SHIPPED

HEAD = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "sample", "version": "1", "status": "active"}


@dataclass
class Sent:
    """What `dqops submit` printed and wrote."""

    exit_code: int
    document: dict
    out: Path

    def __getitem__(self, key):
        return self.document[key]

    def job(self, name):
        return next(job for job in self["jobs"] if job["name"] == name)

    @property
    def states(self):
        return {job["name"]: job["state"] for job in self["jobs"]}

    def report(self, name):
        with (self.out / f"{name}.csv").open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def found(self, name, *columns):
        """Each finding's row and label, and the other columns asked for."""
        return [
            (int(row["Row Number"] or 0), row["Rule Label"], *(row[column] for column in columns))
            for row in self.report(name)
        ]


@pytest.fixture
def contract(project):
    """Write the contract `sample`, from each object's properties or whole element."""

    def write(custom=None, **objects):
        elements = [
            {"name": name, **(body if isinstance(body, dict) else {"properties": body})}
            for name, body in objects.items()
        ]
        properties = [{"property": name, "value": value} for name, value in (custom or {}).items()]
        document = HEAD | {"schema": elements, "customProperties": properties}
        return project.write("submissions/sample.yaml", json.dumps(document))

    return write


@pytest.fixture
def submit(project, tmp_path):
    """Run `dqops submit`. Each file is a path, or its content."""

    def run(*options, contract="sample", **files):
        for name, content in files.items():
            if not isinstance(content, Path):
                files[name] = tmp_path / f"{name}.csv"
                files[name].write_bytes(content if isinstance(content, bytes) else content.encode())
        pairs = [f"{name}={path}" for name, path in files.items()]
        result = project.cli("submit", "--contract", contract, *pairs, "--out", tmp_path / "out", "--json", *options)
        return Sent(result.exit_code, json.loads(result.stdout), tmp_path / "out")

    return run


@pytest.fixture
def budget(project):
    """The example contract in the project, and its files in the inbox, whose folder is returned."""
    shutil.copytree(SHIPPED / "submissions", project.root / "submissions")
    return shutil.copytree(SHIPPED / "submissions" / "budget", project.root / ".dqops" / "inbox")


@pytest.fixture
def attempts(db):
    """The jobs that the ledger has seen, in order."""
    query = "select split_part(record_key, '/', 2) from dqops.ledger_attempts order by id"
    return lambda: [name for (name,) in db.execute(query)]


@pytest.fixture
def staging_tables(db):
    query = "select schemaname || '.' || tablename from pg_tables where schemaname = 'dqops_staging'"
    return lambda: {name for (name,) in db.execute(query)}
