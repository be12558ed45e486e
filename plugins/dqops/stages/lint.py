"""Check a project's files without a database."""

from collections.abc import Sequence
from pathlib import Path

from dqops.loading.intake.sources import read_source_file
from dqops.marts.definition import lint_marts
from dqops.messages.errors import DqopsError
from dqops.migrate.definition import Migration
from dqops.quality.contracts.lint import lint as lint_contract
from dqops.settings import Settings
from dqops.settings.yaml_file import FileError, YamlFile, yaml_files
from dqops.submissions.contract import lint as lint_submission

FOLDERS = ("marts", "contracts", "sources", "migrations", "submissions")
# A file from outside a project is known by a key that only its kind has.
TELLING_KEYS = {"sql": "marts", "resources": "sources", "transform": "migrations"}


def project_files(root: Path) -> list[Path]:
    if not root.is_dir():
        raise DqopsError(f"The project folder {root} does not exist.")
    return [*root.glob("dqops.yaml"), *(path for folder in FOLDERS for path in yaml_files(root / folder))]


def lint_files(paths: Sequence[Path]) -> list[str]:
    """Each problem reads `path:line: cause`."""
    problems: list[str] = []
    marts: list[Path] = []
    sources: set[str] = set()
    for path in paths:
        try:
            match _kind(path):
                case "settings":
                    YamlFile.read(path).parse(Settings)
                case "marts":
                    marts.append(path)
                case "sources":
                    sources.update(read_source_file(path, taken=sources))
                case "migrations":
                    YamlFile.read(path).parse(Migration)
                case "submissions":
                    problems += lint_submission(path)
                case _:
                    problems += lint_contract(path)
        except FileError as error:
            problems += error.problems
    return problems + _mart_problems(marts)


def _kind(path: Path) -> str:
    if path.name == "dqops.yaml":
        return "settings"
    if path.resolve().parent.name in FOLDERS:
        return path.resolve().parent.name
    data = YamlFile.read(path).data
    return next((kind for key, kind in TELLING_KEYS.items() if isinstance(data, dict) and key in data), "contracts")


def _mart_problems(paths: Sequence[Path]) -> list[str]:
    """Marts refer to each other, so they are read with the rest of their folder."""
    given = {path.resolve(): path for path in paths}
    folders = {next((up for up in path.parents if up.name == "marts"), None) for path in given}
    siblings = {path: path for folder in folders if folder for path in yaml_files(folder)}
    found = lint_marts((siblings | given).values())
    return [problem for name in dict.fromkeys(path.stem for path in paths) for problem in found.get(name, ())]
