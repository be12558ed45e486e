from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from dqops.findings.triage import open_findings
from dqops.marts.expectations import sweep
from dqops.settings import load_settings

ORDERS = """
    select
        (day - date '2026-01-01') * 1000 + n as order_id,
        day + (n * 86399 / {rows}) * interval '1 second' as ordered_at,
        (array['JP', 'US', 'US', 'US', 'DE', 'DE'])[1 + abs(hashtext(day || 'c' || n)) % 6] as country,
        (20 + abs(hashtext(day || 'a' || n)) % 4000 / 100.0)::numeric(12, 2) as amount,
        'u' || abs(hashtext(day || 'e' || n)) || '@example.com' as email, to_char(day, 'Day') as day_name
    from (select d::date from generate_series('{first}'::date, '{last}', '1 day') as d) as days (day),
        generate_series(1, {rows}) as n
    where ({where}) and (day, n) <> (date '2026-02-20', 7) /* so that not all days have the very same count */
"""


class Shop:
    """A watched table of orders, loaded night by night on a stand-in clock. Today is Thursday, 19 March 2026."""

    def __init__(self, ctx, project, db):
        self.project, self.db, self._ctx = project, db, ctx
        self.now = datetime(2026, 3, 19, 6, tzinfo=UTC)
        self.configure("")
        db.execute("create schema shop")

    @property
    def ctx(self):
        return replace(self._ctx, settings=load_settings(self.project.root))

    def configure(self, text):
        self.project.write("dqops.yaml", f"watch: [shop]\n{text}")

    def day(self, ago):
        return self.now.date() - timedelta(ago)

    def orders(self, first, last, rows=200, where="true"):
        return ORDERS.format(first=self.day(first), last=self.day(last), rows=rows, where=where)

    def create(self, columns="*", days=35, **how):
        self.db.execute(f"create table shop.orders as select {columns} from ({self.orders(days, 1, **how)}) as o")

    def change(self, statement, ago=1):
        self.db.execute(statement.format(day=f"ordered_at::date = '{self.day(ago)}'"))

    def night(self, columns="*", **how):
        """Let a day pass, load it, and look."""
        self.now += timedelta(1)
        self.db.execute(f"insert into shop.orders select {columns} from ({self.orders(1, 1, **how)}) as o")
        return self.look()

    def look(self):
        ctx = self.ctx
        self.summary = sweep.record(ctx, sweep.examine(ctx, sweep.list_resources(ctx), self.now))
        return [each for each in open_findings(ctx) if each.check != "not_evaluated"]

    def follow(self, finding, decision, *options, **expected):
        """Run a command of the remedy, word for word."""
        [command] = [part for part in finding.remediation.split("`") if part.startswith(f"dqops monitor {decision}")]
        return self.project.json(*command.split()[1:], *options, **expected)

    def rows_of(self, finding):
        return self.db.execute(finding.remediation.partition("See the rows with: ")[2]).fetchall()


@pytest.fixture
def shop(ctx, project, db):
    return Shop(ctx, project, db)
