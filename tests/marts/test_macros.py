import re
from decimal import Decimal
from zipfile import ZipFile

import pytest
from openpyxl import Workbook

from dqops.marts.audit.amounts import classify_column
from dqops.marts.audit.facts import MartColumn
from dqops.marts.template import TemplateError, parse_template
from dqops.settings.marts import AmountNames

STACK = "{{ live_tables_by_portal('p') }} as s"


@pytest.fixture
def amounts(source):
    def load(name, *texts, column="monto", cast="text"):
        rows = ", ".join(f"('{name}{n}', '{text}'::{cast})" for n, text in enumerate(texts))
        source(f"p::{name}", name, f'select * from (values {rows}) as t (id, "{column}")')

    return load


def served(db, name):
    return [row[1] for row in db.execute(f"select * from mart.{name} order by 1")]


def numbers(text):
    return [None if each == "null" else Decimal(each) for each in text.split()]


def test_each_stacked_table_is_read_in_its_own_spelling(amounts, mart, build, db):
    amounts("a", "1.234", "1.234,56", "-1,234", " S/D ", "(5,5)")
    amounts("b", "1.234", "$ 1,234.56", "1,234", "")
    amounts("c", "1.234", cast="numeric")
    mart("direct", "select id, {{ to_numeric('monto') }} from " + STACK)
    mart(
        "nested",
        "with t as (select id, monto as x from "
        + STACK
        + ") select id, {{ to_numeric('u.x') }} from (select * from t) as u",
    )
    mart(
        "grouped",
        "select id, {{ to_numeric('monto') }} as monto from "
        + STACK
        + " group by id, {{ to_numeric('monto') }} order by {{ to_numeric('monto') }}",
    )
    mart("named", "select id, {{ to_numeric('monto') }}, monto as written from raw.a")
    mart("typed", "select id, {{ to_numeric('monto', decimal=',') }} from {{ live_table('p::c') }} as s")
    build("--no-persist")
    build()
    for name in ("direct", "nested", "grouped"):
        assert served(db, name) == numbers("1234 1234.56 -1.234 null -5.5 1.234 1234.56 1234 null 1.234")
    assert db.execute("select monto, written from mart.named where id = 'a0'").fetchone() == (1234, "1.234")
    assert served(db, "typed") == numbers("1.234")


def test_what_cannot_be_read_fails_and_one_table_does_not_vouch_for_another(amounts, mart, build, db):
    amounts("a", "1.234")
    amounts("b", "2.345", "2.5")
    amounts("c", "1.234", "2.5", "2,5", column="mixed")
    amounts("d", "12", "doce", column="words")
    amounts("e", "$5", "€5", column="signs")
    amounts("f", "12.5%", "1.234 %", column="shares")
    amounts("g", "12", column="shares")
    for column in ("monto", "mixed", "words", "signs", "shares"):
        mart(column, f"select id, {{{{ to_numeric('{column}') }}}} from {STACK}")
    mart("computed", "select {{ to_numeric('lower(monto)', decimal=',') }} from " + STACK)
    mart("typo", "select {{ to_numeric('monto') }},\nabsent from " + STACK)
    errors = {name: str(each["error"]) for name, each in build(exit_code=1).items()}
    assert "'1.234' in monto is ambiguous" in errors["monto"]
    assert "'1.234' in mixed is ambiguous" in errors["mixed"]
    assert "cannot read 'doce' in words" in errors["words"]
    assert "signs mixes the currencies" in errors["signs"]
    assert "shares mixes percentages" in errors["shares"]
    assert "may misread monto of p::b" in errors["computed"]
    assert "typo.yaml:3" in errors["typo"]

    mart("monto", "select id, {{ to_numeric('monto', decimal=',') }} from " + STACK + " where monto is not null")
    mart("words", """select id, {{ to_numeric("nullif(words, 'doce')") }} from raw.d""")
    mart("shares", "select id, {{ to_numeric('shares') }} from raw.f")
    build("monto", "words", "shares")
    assert served(db, "shares") == numbers("0.125 0.01234")
    assert (served(db, "monto"), served(db, "words")) == (numbers("1234 2.345 2.5"), numbers("12 null"))


def test_a_portal_style_file_reads_ingested_resources_as_they_declare(project, source, mart, build, db):
    project.write("data/a.csv", "id;monto\na;1.234\n")
    project.write("data/b.csv", "id;otro\nb;x\n")
    project.write(
        "sources/p.yaml",
        """
        resources:
          - {id: 'mi-portal::Ejecución 2023', location: data/a.csv, decimal: ','}
          - {id: 'mi-portal::ejecucion_2024', location: data/b.csv}
        """,
    )
    project.json("run", "ingest")
    options = "expected_columns=['id', 'monto', 'nota'], require_columns=['monto']"
    macro = f"live_tables_by_table_pattern('mi_portal__ejecucion*', {options})"
    mart("m", f"select id, {{{{ to_numeric('monto') }}}} from {{{{ {macro} }}}} as s", sample_queries=["¿Cuánto?"])
    build()
    assert served(db, "m") == [1234]
    assert db.execute("select sample_queries from dqops.servable_marts").fetchone() == (["¿Cuánto?"],)
    assert db.execute("select coverage from dqops.mart_definitions").fetchone() == ([[1, 2]],)

    source("own::copy", "mi_portal__ejecucion_copy", "select 'a' as id, 1234 as monto")
    build()
    assert served(db, "m") == [1234]
    assert db.execute("select coverage from dqops.mart_definitions").fetchone() == ([[1, 3]],)


def write_workbook(path, *rows):
    book = Workbook()
    for row in (("id", "monto"), *rows):
        book.active.append(row)
    book.save(path)


def test_no_setting_changes_a_number_that_its_file_stores(project, mart, build, db):
    project.write("in/p_a", "id;monto\na;35,361\n")
    project.write("in/p_b", '[{"id": "b", "monto": 3.853}]')
    project.write("in/p_c", '[{"id": "c", "monto": "3.853"}]')
    write_workbook(project.root / "in/p_d", ("d", 4.125))
    write_workbook(project.root / "in/mixed", ("e", 4.125), ("f", "1.234"))
    entries = "{id: 'p::*', location: in/p_*}, {id: 'q::*', location: in/p_*, decimal: ','}"
    project.write("sources/p.yaml", f"resources: [{entries}, {{id: 'r::x', location: in/mixed}}]")
    project.json("run", "ingest")
    for name in "pqr":
        mart(name, "select id, {{ to_numeric('monto', decimal=',') }} from " + STACK.replace("'p'", repr(name)))
    assert "may mix numbers that its file stores" in str(build(exit_code=1)["r"]["error"])
    assert served(db, "p") == served(db, "q") == numbers("35.361 3.853 3853 4.125")

    entry = "{id: 'r::x', location: in/mixed, decimal: ',', types: {monto: number}}"
    project.write("sources/p.yaml", f"resources: [{entries}, {entry}]")
    project.json("run", "ingest")
    build("r")
    assert served(db, "r") == numbers("4.125 1234")


def test_one_member_of_a_bundle_does_not_vouch_for_another(project, mart, build, db):
    with ZipFile(project.root / "z.zip", "w") as archive:
        archive.writestr("a.csv", "id;monto\na;35.361\n")
        archive.writestr("b.csv", "id,monto\nb,3.853\nc,4.9\n")
        archive.writestr("c.json", '[{"id": "d", "Monto": 1.125}]')
    keys = "location: z.zip, bundle: table"
    project.write("sources/p.yaml", f"resources: [{{id: 'p::x', {keys}}}, {{id: 'q::x', {keys}, decimal: ','}}]")
    project.json("run", "ingest")
    mart("bare", "select id, {{ to_numeric('monto') }} from " + STACK)
    mart("declared", "select id, {{ to_numeric('monto') }} from {{ live_table('q::x') }} as s")
    mart("advised", "select id, {{ to_numeric('monto', decimal=',') }} from " + STACK)
    built = build(exit_code=1)
    assert "'35.361' in monto is ambiguous" in str(built["bare"]["error"])
    assert "shows only the other" in str(built["declared"]["error"])
    assert served(db, "advised") == numbers("35361 3.853 4.9 1.125")


def test_stacked_columns_match_whatever_their_case(amounts, mart, build, db):
    amounts("a", "1.234", "2,5", column="TWh")
    amounts("b", "1.234", "2.5", column="twh")
    options = {"plain": "", "required": ", require_columns=['twh']", "expected": ", expected_columns=['id', 'twh']"}
    for name, option in options.items():
        mart(name, "select id, {{ to_numeric('twh') }} from " + STACK.replace("'p'", "'p'" + option))
    mart("quoted", """select id, {{ to_numeric('"TWh"') }} from """ + STACK)
    mart("both", """select id, {{ to_numeric('coalesce(twh, "TWh")') }} from """ + STACK)
    build()
    for name in (*options, "quoted", "both"):
        assert served(db, name) == numbers("1234 2.5 1.234 2.5")


def test_the_remedy_for_an_amount_served_as_text_resolves_it(project, amounts, mart, build, db):
    def audit():
        project.json("run", "mart_audit")
        return {each["key"]: each for each in project.json("findings")["findings"]}

    amounts("a", "1.234,56", "1.234", "7,50", column="Fase 2")
    sql = """select id, "Fase 2", '12500' as x, '2024' as y from """ + STACK
    mart(
        "m",
        sql,
        canonical_columns=[*({"name": n} for n in ("id", "Fase 2", "y")), {"name": "x", "description": "In euros"}],
    )
    build()
    found = audit()
    assert found.keys() == {"Fase 2", "x"}
    macro, command = re.search(
        r"select (.*) in place of the column, and run `dqops (.*)`", found["Fase 2"]["remediation"]
    ).groups()
    mart("m", sql.replace('"Fase 2"', macro).replace("'12500'", "12500"))
    project.json(*command.split())
    assert audit() == {}
    assert db.execute('select sum("Fase 2") from mart.m').fetchone() == (Decimal("2476.06"),)


def test_the_audit_sees_an_amount_filter_through_to_numeric(project, mart, build):
    rows = "(values ('1,5', '2')) as t (gasto, credito)"
    mart("m", "select count(*) from " + rows + " where {{ to_numeric('gasto') }} < {{ to_numeric('credito') }}")
    build()
    project.json("run", "mart_audit")
    assert [each["key"] for each in project.json("findings")["findings"]] == ["credito,gasto"]


@pytest.mark.parametrize(
    ("name", "description", "values", "is_amount"),
    [
        ("ejecutado_del_mes", None, "", True),
        ("vigente", None, "1500 250000", True),
        ("vigente", "Crédito vigente, en pesos", "", True),
        ("ejecutado_mes", None, "12.50 1300.25 s/d", True),
        ("x", None, "950 12.000 1.250.000", True),
        ("vigente", "Presupuesto vigente o no", "si no", False),
        ("vigente", None, "0 1", False),
        ("vigente", None, "2023 2024", False),
        ("x", "Código del presupuesto", "1.10 200.20", False),
        ("x", "Año del presupuesto", "", False),
        ("x", None, "1 25 3000 41234", False),
        ("x", None, "1.0 25.0 3000.0", False),
        ("documento", None, "9.345.678 23.456.789", False),
        ("diagnosis", None, "250.01 401.9", False),
        ("partida", None, "1.10 200.20", False),
        ("x", None, "01.10 200.20", False),
    ],
)
def test_amounts_are_told_from_codes_years_and_ids(name, description, values, is_amount):
    column = MartColumn(name, "text", 25, True, description, values.split())
    assert (classify_column(column, AmountNames()) == "amount") is is_amount


@pytest.mark.parametrize(
    ("macro", "problem"),
    [
        ("to_numeric()", "one quoted column"),
        ("to_numeric('a -- b')", "one quoted column"),
        ("to_numeric('a', decimal=';')", "only option"),
        ("ref('m', expected_columns=['a'], require_columns=['b'])", "names b, which expected_columns lacks"),
    ],
)
def test_a_mistaken_macro_is_explained(macro, problem):
    with pytest.raises(TemplateError, match=problem):
        parse_template(f"select {{{{ {macro} }}}}")


def test_an_expression_is_read_in_each_tables_mark_or_refused(amounts, mart, build, db):
    amounts("a", " 1.234", "2,5")
    amounts("b", "1.234 ", "2")
    amounts("c", "1.234", cast="numeric")
    passing = {"trimmed": "trim(monto)", "chosen": "case when id > '' then monto end"}
    for name, expression in (passing | {"cut": "left(monto, 9)"}).items():
        mart(name, f"""select id, {{{{ to_numeric("{expression}", decimal=',') }}}} from {STACK}""")
    assert "cannot follow the expression left(monto, 9)" in str(build(exit_code=1)["cut"]["error"])
    assert served(db, "trimmed") == served(db, "chosen") == numbers("1234 2.5 1234 2 1.234")


def test_the_remedy_for_mixed_currencies_works(amounts, mart, build, db):
    amounts("a", "€1.234", "€2,5")
    amounts("b", "$1.234", "$2.5")
    mart("m", "select id, {{ to_numeric('monto') }} from " + STACK)
    assert "mixes the currencies" in str(build(exit_code=1)["m"]["error"])
    mart("m", """select id, {{ to_numeric("translate(monto, '$€', '')") }}, left(monto, 1) from """ + STACK)
    build()
    assert served(db, "m") == numbers("1234 2.5 1.234 2.5")
    assert "".join(row[2] for row in db.execute("table mart.m order by 1")) == "€€$$"


def test_a_table_pattern_is_spelt_freely_and_one_that_matches_nothing_is_reported(project, mart, build, db):
    project.json("ingest", project.write("a.csv", "id,n\na,1\n"), "--as", "mi-portal::Ejecución-2023")
    patterns = ["Mi-Portal__Ejecución*", "mi-portal__Ejecución-2023", "mi_portal__*cion_20??*", "mi_portal__otra*"]
    for n, pattern in enumerate(patterns):
        stack = f"live_tables_by_table_pattern('{pattern}', expected_columns=['id'])"
        mart(f"m{n}", f"select 1 as id, count(*) from {{{{ {stack} }}}} as s")
    build()
    assert [served(db, f"m{n}") for n in range(4)] == [[1], [1], [1], [0]]
    project.json("run", "mart_audit")
    [finding] = project.json("findings")["findings"]
    assert "matched no table" in finding["message"]
