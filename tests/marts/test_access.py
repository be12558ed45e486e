"""Who can read a mart: blocks in files that are not valid, and the grants of `reader_roles`."""

import psycopg
import pytest

HEALTHY = "id: m\nsql: select 1 as n\n"
BLOCK = "serving: {blocked: true, blocked_reason: wrong}\n"
BLOCKS_WITH_A_SLIP = [
    HEALTHY + "serving: {blocked: true}",
    HEALTHY + "serving: {blocked: yes}",
    HEALTHY + "serving: blocked",
    HEALTHY + "blocked: true",
    HEALTHY + BLOCK + "colour: red",
    HEALTHY + BLOCK + "description: [",
    HEALTHY + BLOCK + "serving: {blocked: false}",
    HEALTHY + BLOCK.replace("serving", "srvng"),
    HEALTHY + "serving:\n  bloked: true",
    HEALTHY + "serving:\n  blocked true",
    HEALTHY + "serving:\n  disabled: true",
    HEALTHY.replace("id: m", "id: other") + BLOCK,
    "id: m\nsql: |\n  select 1 as n\n  serving:\n    blocked: true\n    blocked_reason: wrong",
]
SLIPS_ALONE = [
    HEALTHY + "colour: red",
    HEALTHY + "description: [",
    HEALTHY + "colour: red\n# " + BLOCK,
    HEALTHY + "colour: red\nserving: {blocked: false, blocked_reason: it was wrong once}",
    HEALTHY + "colour: red\nserving: {}",
    "id: m\ncolour: red\nsql: |\n  select 1,\n    blocked::int, '{\"blocked\": true}'",
    "id: m\nsql: select * from {{ no_such_macro() }}",
    "id: m\nsql: select * from {{ ref('missing') }}",
]


def is_blocked(db):
    try:
        db.execute("table mart.m")
    except psycopg.errors.InsufficientPrivilege:
        return True
    return False


def test_a_block_that_cannot_be_read_fails_closed_until_the_file_is_corrected(project, build, db):
    for text in BLOCKS_WITH_A_SLIP:
        project.write("marts/m.yaml", HEALTHY)
        build()
        assert not is_blocked(db)
        project.write("marts/m.yaml", text)
        build(exit_code=1)
        assert is_blocked(db), text
        [found] = db.execute("select * from dqops.open_findings where mode = 'mart_file'")
        assert (found.severity, found.code) == ("critical", "marts.block_unreadable")
        assert "m.yaml:" in found.params["problems"][0]


def test_a_block_in_a_renamed_file_reaches_the_mart_that_it_names(project, build, db):
    path = project.write("marts/m.yaml", HEALTHY)
    build()
    project.write("marts/copy.yaml", HEALTHY + BLOCK)
    build(exit_code=1)
    assert not is_blocked(db)
    path.unlink()
    build(exit_code=1)
    assert is_blocked(db)


@pytest.mark.parametrize("block", ["", BLOCK])
def test_a_slip_alone_neither_sets_nor_lifts_a_block(project, build, db, block):
    project.write("marts/m.yaml", HEALTHY + block)
    build()
    for text in SLIPS_ALONE:
        project.write("marts/m.yaml", text)
        build(exit_code=1)
        assert is_blocked(db) == bool(block), text


@pytest.fixture
def readable(project, db, role):
    project.write("dqops.yaml", f"reader_roles: [{role}]")
    query = """
        select relname from pg_class where relnamespace = 'mart'::regnamespace
        and has_table_privilege(%(role)s, oid, 'select') and has_schema_privilege(%(role)s, 'mart', 'usage')"""
    return lambda: {name for (name,) in db.execute(query, {"role": role})}


def test_what_an_administrator_revoked_stays_revoked(mart, build, db, role, readable):
    mart("pay", "select 1 as n")
    mart("sales", "select 1 as n")
    build()
    db.execute(f"revoke select on mart.pay from {role}")
    mart("pay", "select 'another shape' as text")
    build()
    assert readable() == {"sales"}
    db.execute("drop view mart.pay, mart.sales")
    build()
    assert readable() == {"sales"}
    db.execute(f"revoke usage on schema mart from {role}")
    build()
    assert readable() == set()


def test_a_mart_opts_out_of_reader_roles(mart, build, db, role, readable):
    mart("pay", "select 1 as n", reader_roles=False)
    mart("sales", "select 1 as n")
    build()
    assert readable() == {"sales"}
    mart("pay", "select 1 as n")
    mart("sales", "select 1 as n", reader_roles=False)
    build()
    assert readable() == {"pay"}
    db.execute(f"grant select on mart.sales to {role}")
    build()
    assert readable() == {"pay", "sales"}
