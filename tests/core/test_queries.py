import re

from dqops.core.paths import SQL


def test_every_fragment_has_the_alias_that_postgresql_15_needs():
    code = {path.name: re.sub(r"--.*", "", path.read_text()) for path in SQL.rglob("*.sql")}
    assert any("{{relations}} as" in text for text in code.values())
    assert [name for name, text in code.items() if re.search(r"\{\{\w+\}\}(?! as )", text)] == []
