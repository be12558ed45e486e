"""A portal adds a title row, which is repaired overnight; and renames a column, whose repair waits for a person."""

from contextlib import ExitStack
from random import Random

from dqops.core.context import Context
from dqops.core.queries import queries
from dqops.demo.intake import serve
from dqops.demo.scene import Scene
from dqops.loading.drift import sweep
from dqops.loading.intake.sweep import ingest_file
from dqops.loading.repair.autonomy import list_autonomy, set_level
from dqops.loading.repair.calibration import calibrate
from dqops.loading.repair.records import list_repairs
from dqops.marts.build import build_marts

SQL = queries("demo/repair")
USER = "demo"
TRIPS, FARES = "transit::trips", "transit::fares"
LINES = ("Mitre", "Sarmiento", "Roca", "Urquiza", "Belgrano", "San Martín")

PARSER = '''\
"""A parser that takes the first line for the header, whatever it is."""

import csv


def parse(path):
    with open(path, encoding="utf-8", newline="") as file:
        yield from csv.reader(file)
'''
SOURCES = """\
defaults: {{parser: "naive_parser:parse"}}
resources:
  - {{id: "transit::trips", location: "{url}/trips.csv", types: {{passengers: integer}}}}
  - {{id: "transit::fares", location: "{url}/fares.csv"}}
"""
MART = """\
id: passengers_by_line
description: Passengers on each railway line.
refresh: {policy: on_upstream_change}
sql: |
  select line, count(*) as days, sum(passengers) as passengers
  from {{ live_table('transit::trips') }}
  group by line
"""


def prepare(ctx: Context, stack: ExitStack) -> None:
    portal = ctx.root / "transit_portal"
    url = serve(portal, stack)
    files = {
        "naive_parser.py": PARSER,
        "sources/transit.yaml": SOURCES.format(url=url),
        "marts/passengers_by_line.yaml": MART,
        "transit_portal/trips.csv": "day,line,passengers\n" + _trips(days=27),
        "transit_portal/fares.csv": "ticket,line,fare\n" + _fares(tickets=120),
    }
    for name, text in files.items():
        (ctx.root / name).write_text(text, encoding="utf-8")

    # Yesterday, all was well.
    ingest_file(ctx, TRIPS, f"{url}/trips.csv")
    ingest_file(ctx, FARES, f"{url}/fares.csv")
    sweep.snapshot_now(ctx, [TRIPS, FARES])
    build_marts(ctx, ["passengers_by_line"])
    calibrate(ctx, USER, "title_as_columns", planted=90)
    set_level(ctx, USER, "title_as_columns", "apply_known")
    set_level(ctx, USER, "renamed_columns", "propose")

    title = "Passengers by line (invented figures)\n\n"
    (portal / "trips.csv").write_text(f"{title}day,line,passengers\n{_trips(days=28)}", encoding="utf-8")
    (portal / "fares.csv").write_text("ticket,railway,fare\n" + _fares(tickets=130), encoding="utf-8")


def tell(ctx: Context) -> list[str]:
    trust = next(each for each in list_autonomy(ctx) if each.repair_class == "title_as_columns")
    lines = [
        f"title_as_columns mended {trust.planted_repaired} of {trust.planted} planted faults and got "
        f"{trust.planted_wrong} wrong (precision at least {trust.bound:.3f}), so it was raised to {trust.level}."
    ]
    for repair in reversed(list_repairs(ctx)):
        lines.append(f"Repair {repair.id} of {repair.resource} ({repair.repair_class}) is {repair.status}:")
        lines.append(f"  {', '.join(repair.old_columns)}  ->  {', '.join(repair.new_columns)}")
    with ctx.warehouse.read() as tx:
        [outcome] = tx.execute(SQL["outcome"], {"resources": [TRIPS, "mart::passengers_by_line"]})
    lines.append(f"mart.passengers_by_line covers {outcome.days} days, up from 27. Alerts about it: {outcome.alerts}.")
    return lines


def _trips(days: int) -> str:
    rng = Random(1)
    return "".join(
        f"2025-02-{day:02},{line},{rng.randint(9000, 90000)}\n" for day in range(1, days + 1) for line in LINES
    )


def _fares(tickets: int) -> str:
    rng = Random(2)
    return "".join(f"T-{number},{rng.choice(LINES)},{rng.uniform(200, 900):.2f}\n" for number in range(tickets))


SCENE = Scene("Self-repair", prepare, tell)
