"""What pruning must leave. tests/repair/test_upkeep.py has what repairs and reverts need."""

import pytest

ROWS = "".join(f"{n},{('Salta', 'Jujuy')[n % 2]},{n * 1.5}\n" for n in range(50))
HEADER, RENAMED, TITLE = "id,province,amount\n", "id,region,amount\n", "Spending by province,,\n"
PARSER = "import csv\n\ndef parse(path):\n    return list(csv.reader(path.read_text().splitlines()))"


@pytest.fixture
def load(project):
    project.write("dqops.yaml", "keep_raw_versions: 1")
    project.write("naive.py", PARSER)

    def ingest(*texts):
        for text in texts:
            project.cli("ingest", project.write("file.csv", text), "--as", "p::r", "--parser", "naive:parse")

    return ingest


@pytest.fixture
def left_after_pruning(project, db):
    def prune():
        project.json("maintain", "raw_versions")
        query = "select version from dqops.raw_table_versions join pg_tables on tablename = table_name order by 1"
        return [row.version for row in db.execute(query)]

    return prune


@pytest.mark.parametrize("broken", [RENAMED, TITLE])
def test_the_last_healthy_version_stays_also_before_drift_has_looked(project, load, left_after_pruning, broken):
    for added in ("", "50,Salta,75.0\n"):
        load(HEADER + ROWS + added)
        project.json("run", "drift")
    load(broken + ROWS)
    assert left_after_pruning() == [2, 3]
    project.json("run", "drift")
    assert left_after_pruning() == [2, 3]

    for added in ("51,Jujuy,76.5\n", "52,Salta,78.0\n"):
        load(HEADER + ROWS + added)
        project.json("run", "drift")
    assert left_after_pruning() == [5]


def test_a_table_that_someone_else_made_stays(project, db, load, left_after_pruning):
    db.execute("create table raw.theirs as select '1' as id, 'Salta' as province, '1.5' as amount")
    project.json("register", "raw.theirs", "--as", "p::r")
    load(*(HEADER + ROWS * times for times in (1, 2, 3)))
    project.json("run", "drift")
    [(name,)] = db.execute("select table_name from dqops.raw_table_versions where version = 2")
    db.execute(f"drop table raw.{name}; create table raw.{name} as select 'of the same name'")
    assert left_after_pruning() == [1, 2, 4]
