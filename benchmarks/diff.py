"""`dqops diff` on two tables of 2M rows, against one hand-written full join.

    python benchmarks/diff.py DSN [ROWS]

The join only counts: the rows on one side, and the changes in each column. The command also starts Python, checks the
key, adds up totals and takes samples. Each is a whole process, they take turns, and their counts must agree.
"""

import json
import statistics
import sys

from harness import scratch, timed

REPEATS = 3
COLUMNS = ("customer_id", "status", "amount", "weight", "ordered_at", "email", "is_gift")
TABLES = """
    create table a as
    select
        n::bigint as id, n % 50000 as customer_id, (array['new', 'paid', 'sent'])[1 + n % 3] as status,
        (n % 100000 / 100.0)::numeric(12, 2) as amount, (n % 977)::float8 / 7 as weight,
        timestamptz '2024-01-01' + n * interval '7 seconds' as ordered_at,
        case when n % 20 > 0 then 'user' || n || '@example.com' end as email, n % 9 = 0 as is_gift
    from generate_series(1, {rows}) as n;
    create table b as
    select
        case when id % 2000 = 1 then id + {rows} else id end as id, customer_id,
        case when id % 500 = 2 then 'lost' else status end as status,
        (amount + (id % 100 = 3)::int)::numeric(12, 2) as amount, weight, ordered_at, email, is_gift
    from a"""
CHANGES = ", ".join(f"count(*) filter (where a.id = b.id and a.{name} is distinct from b.{name})" for name in COLUMNS)
BY_KEY = f"""
    select count(*) filter (where b.id is null), count(*) filter (where a.id is null), {CHANGES}
    from a full join b on a.id = b.id"""
COUNTED = "(select t::text as line, count(*) as n from {} as t group by 1)"
AS_MULTISETS = f"""
    select sum(greatest(coalesce(a.n, 0) - coalesce(b.n, 0), 0)), sum(greatest(coalesce(b.n, 0) - coalesce(a.n, 0), 0))
    from {COUNTED.format("a")} as a full join {COUNTED.format("b")} as b using (line)"""


def race(bench, title, join, *options):
    theirs, ours = [], []
    for _ in range(REPEATS):
        theirs.append(timed(["psql", "-XAtc", join, bench.dsn]))
        ours.append(bench.dqops("diff", "public.a", "public.b", "--json", *options, exit_codes=(1,)))
    diff, expected = json.loads(ours[-1].output), [int(count) for count in theirs[-1].output.split("|")]
    by_column = [diff["changed_by_column"].get(name, 0) for name in COLUMNS if diff["key"]]
    assert [diff["only_in_a"], diff["only_in_b"], *by_column] == expected
    join_seconds, seconds = (statistics.median(each.seconds for each in runs) for runs in (theirs, ours))
    print(f"{title}: {seconds:.2f} s, against {join_seconds:.2f} s for the join: {seconds / join_seconds:.2f}x")


def main(dsn, rows="2000000"):
    with scratch(dsn) as bench:
        bench.db.execute(TABLES.format(rows=int(rows)))
        bench.db.execute("vacuum analyze a, b")
        race(bench, "By key, no index", BY_KEY, "--key", "id")
        race(bench, "As multisets", AS_MULTISETS, "--no-key")
        bench.db.execute("alter table a add primary key (id); alter table b add primary key (id)")
        race(bench, "By primary key", BY_KEY)


if __name__ == "__main__":
    main(*sys.argv[1:])
