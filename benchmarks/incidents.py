"""What incidents add to the alert stage, on the state of a large warehouse with views and a dbt project.

python benchmarks/incidents.py postgresql://postgres@localhost/postgres
"""

import sys
import time
from pathlib import Path
from string import Template

from board import SIZES
from dqops.core.context import Context
from dqops.core.database import Warehouse
from dqops.findings.alerts.routing import find_due_mail
from dqops.findings.lineage.impact import find_impact
from dqops.findings.lineage.incidents import Incidents
from dqops.settings import load_settings
from harness import median_seconds, scratch

MODELS, VIEWS, OLD_FINDINGS = 2000, 1000, 5000
# Each model reads the one at half its number, so all are built from the first.
DBT = """
insert into dqops.dbt_nodes (unique_id, kind, name, schema_name, table_name, parents, file, compiled_sql)
select 'm' || n, 'model', 'm' || n, 'dbt', 'm' || n, array['m' || n / 2], 'm.sql',
    format('with source as (select * from dbt.m%%s) select id, amount * 2 as amount from source where id > 0', n / 2)
from generate_series(1, %s) as n"""
NULLS = """
insert into dqops.ingestion_findings
    (resource_id, mode, detector, finding_key, input_hash, episode, severity, code, params, cause, alert)
select resource, 'expectations', 'null_share', 'amount', sha256(resource::bytea), 1, 'warn', 'expectations.null_jump',
    '{"column": "amount", "share": 0.5, "usual": 0}', resource, 'chain'
from (select format(%s::text, n) as resource from generate_series(1, %s) as n) as named"""
TELL = """
insert into dqops.alert_outbox (finding_id, severity, channel, status, delivered_at)
select id, severity, 'telegram', 'sent', now() from dqops.ingestion_findings on conflict do nothing"""


class Clients:
    def channel(self, destination):
        return self

    def link(self, page):
        return None


def report(name, work):
    started = time.process_time()
    seconds = median_seconds(work)
    print(f"| {name} | {seconds:.2f} | {(time.process_time() - started) / 3:.2f} |", flush=True)


def main(server_dsn):
    with scratch(server_dsn) as bench:
        db, size = bench.db, SIZES["large"] | {"findings": OLD_FINDINGS, "attempts": 1}
        db.execute(Template(Path(__file__).with_name("board.sql").read_text()).substitute(size))
        db.execute("create table raw.table_1 (a integer)")
        db.execute(";".join(f"create view public.v{n} as select a from raw.table_1" for n in range(VIEWS)))
        db.execute(DBT, [MODELS])
        db.execute(TELL)
        db.execute("vacuum analyze")
        ctx = Context(Warehouse.from_dsn(bench.dsn, writable=False), bench.root, load_settings(bench.root), Clients())

        def compose():
            return find_due_mail(ctx, urgent_only=False)

        def show_incident():
            incidents = Incidents(ctx.warehouse, around=[root])
            assert len(incidents.by_finding[root].members) == 100
            assert len(find_impact(incidents, incidents.by_finding[root].members).affected) == MODELS - 1

        print("| Night | Seconds | Of which Python |\n|---|---|---|")
        report("Nothing new", compose)
        db.execute(NULLS, ["watch::dbt.m%s", 100])
        [(root,)] = db.execute("select id from dqops.ingestion_findings where resource_id = 'watch::dbt.m1'")
        report(f"100 findings with one cause, whose column goes into all {MODELS:,} models", compose)
        report("That incident, for its page", show_incident)
        db.execute(TELL)
        db.execute(NULLS, ["watch::raw.table_%s", size["tables"]])
        report("A new finding on every table", compose)
        ctx.warehouse.close()


if __name__ == "__main__":
    main(sys.argv[1])
