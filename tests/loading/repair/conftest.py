import csv
import io
import json
import random

import pytest
from psycopg.rows import dict_row

from dqops.stages import load_stage
from dqops.stages.runner import run_stage

NAMES = ["id", "provincia", "año", "fecha", "monto"]
PROVINCES = ["Buenos Aires", "Córdoba", "Salta", "Neuquén", "Jujuy", "Chaco"]
NAIVE = """
    import csv

    def parse(path):
        with open(path, encoding="{encoding}", newline="") as file:
            yield from csv.reader(file)
"""


class Portal:
    """Publishes files, which the project loads with a parser that takes the first line for the header."""

    names = NAMES

    def __init__(self, project, db):
        self.project, self.db, self.resources = project, db, {}
        self.use_encoding("utf-8")

    def use_encoding(self, encoding):
        self.project.write("naive.py", NAIVE.format(encoding=encoding))

    @staticmethod
    def rows(count=200):
        rng = random.Random(0)
        return [
            [
                str(number),
                rng.choice(PROVINCES),
                str(rng.randint(2015, 2024)),
                f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
                f"{rng.lognormvariate(9, 1):.2f}",
            ]
            for number in range(1, count + 1)
        ]

    def publish(self, lines, resource="gastos", delimiter=",", **declared):
        out = io.StringIO()
        csv.writer(out, delimiter=delimiter, lineterminator="\n").writerows(lines)
        (self.project.root / f"{resource}.csv").write_text(out.getvalue(), encoding="utf-8")
        source = {"id": f"p::{resource}", "location": f"{resource}.csv", "parser": "naive:parse"}
        self.resources[resource] = self.resources.get(resource, source) | declared
        self.project.write("sources/p.yaml", json.dumps({"resources": list(self.resources.values())}))

    def healthy(self, resource="gastos", **declared):
        self.publish([NAMES, *self.rows()], resource, **declared)
        return self.night()

    def titled(self, resource="gastos", count=220):
        self.publish([["Gastos por provincia"], [], NAMES, *self.rows(count)], resource)

    def night(self, persist=True):
        stages = ("ingest", "drift", "lane_routing", "repair", "rescue", "retry", "alert")
        ctx = self.project.context(persist)
        return {name: run_stage(load_stage(name), ctx) for name in stages}

    def trust(self, repair_class):
        self.db.execute(
            "insert into dqops.repair_calibrations"
            " (repair_class, measured_by, tables, planted, near_misses, repaired, wrong)"
            " values (%s, 'test', 1, 200, 100, 200, 0)",
            [repair_class],
        )
        self.project.json("repair", "autonomy", repair_class, "apply_known")

    def live(self, resource="gastos"):
        """The live table's names and rows, as text, in the file's order."""
        query = "select format('%%I.%%I', schema_name, table_name) from dqops.live_tables where resource_identity = %s"
        [(table,)] = self.db.execute(query, [f"p::{resource}"])
        rows = sorted(
            self.db.cursor(row_factory=dict_row).execute(f"table {table}"), key=lambda row: row.pop("_row", 0)
        )
        return [list(rows[0]), *([None if cell is None else str(cell) for cell in row.values()] for row in rows)]

    def repairs(self):
        return self.project.json("repair", "list")["repairs"]

    def verdict(self, resource="p::gastos"):
        return next(each for each in self.project.json("drift")["verdicts"] if each["resource"] == resource)

    def findings(self):
        return {(each["resource_id"], each["check"]) for each in self.project.json("findings")["findings"]}


@pytest.fixture
def portal(project, db):
    return Portal(project, db)
