"""A load that cannot be compared with the last version, or with its siblings, has not passed that check."""

import random

import psycopg
import pytest


def sales(rows, in_cents_from):
    draw = random.Random(0)
    amounts = (draw.randint(100, 999) * (100 if n >= in_cents_from else 1) for n in range(rows))
    return "id,amount\n" + "".join(f"{n},{amount}\n" for n, amount in enumerate(amounts))


@pytest.mark.parametrize(
    ("identity", "in_cents_from"), [("shop::sales_2025", 300), ("shop::sales_2026", 0), ("shop::sales_2025", 350)]
)
def test_a_lock_on_what_a_load_is_compared_with_holds_it_until_the_next_try(project, db, dsn, identity, in_cents_from):
    def ingest(identity, content):
        return project.cli("ingest", project.write("file.csv", content), "--as", identity).output

    ingest("shop::sales_2025", sales(300, 300))
    [live] = db.execute("select schema_name, table_name from dqops.live_tables")
    with psycopg.connect(dsn) as holder:
        holder.execute('lock table "{}"."{}"'.format(*live))
        said = ingest(identity, sales(350, in_cents_from))
    assert db.execute("select schema_name, table_name from dqops.live_tables").fetchall() == [live]
    assert "could not be compared" in said
    again = ingest(identity, sales(350, in_cents_from))
    assert "could not be compared" not in again and ("100 times" in again) == (in_cents_from < 350)
