import pytest

from dqops.messages.errors import Refusal
from dqops.sql.user_sql import parse_query


@pytest.mark.parametrize(
    "sql",
    [
        "select 1; -- done",
        "with a as (select 1) select * from a union select 2",
        "(select lo_price from t where note = 'set_config' and name like 'a%')",
        "select $$; commit$$, u & 1 from t",
    ],
)
def test_one_plain_query_is_accepted(sql):
    assert parse_query(sql).selects


@pytest.mark.parametrize(
    ("sql", "code"),
    [
        ("select 1; commit; insert into t values (1)", "sql_not_one_query"),
        ("with gone as (delete from t returning *) select * from gone", "sql_not_one_query"),
        ("select * into copy from t", "sql_not_one_query"),
        ("select * from t for update", "sql_not_one_query"),
        ("", "sql_not_one_query"),
        ("select pg_catalog.SET_CONFIG('statement_timeout', '0', false)", "sql_function"),
        ("select (1).pg_advisory_lock", "sql_function"),
        ("select \"query_to_xml\"('select 1', true, true, '')", "sql_function"),
        ('select U&"set_confi\\0067"(1)', "sql_function"),
        ("select from where", "sql_syntax"),
        ("select 'open", "sql_unreadable"),
        ("select " + "(" * 5000 + "1" + ")" * 5000, "sql_too_deep"),
        ("select " + "1," * 200_000 + "1", "sql_too_long"),
    ],
    ids=lambda value: value[:30],
)
def test_anything_else_is_refused(sql, code):
    with pytest.raises(Refusal) as refused:
        parse_query(sql)
    assert refused.value.message.code == f"core.{code}"
