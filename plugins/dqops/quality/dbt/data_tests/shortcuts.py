"""Turn a test's shape into a rule of the engine that finds the same rows, and shares its pass over the table."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from dqops.quality.checks import rules
from dqops.quality.dbt.data_tests.shapes import NAME, Shape
from dqops.sql import types
from dqops.sql.catalog import Column, Table
from dqops.sql.names import Relation

_TEXT = r"'\d+'"
_COLUMN = rf"(?:(?P<column>{NAME})|\((?P<bracketed>{NAME})\))"
# Conditions for which the engine has faster SQL, as a test for bad rows and as the negation of one for good rows.
_IS_NULL = [f"{_COLUMN} is null"]
_NOT_LISTED = [
    rf"{_COLUMN} ?not in\((?P<given>{_TEXT}(,{_TEXT})*)\)",
    rf"not\({_COLUMN} in\((?P<given>{_TEXT}(,{_TEXT})*)\)\)",
]
_NO_MATCH = [f"{_COLUMN} ?!~ ?(?P<given>{_TEXT})", rf"not\({_COLUMN} ?~ ?(?P<given>{_TEXT})\)"]
_TOO_LONG = [rf"length\({_COLUMN}\)> ?(?P<given>\d+)", rf"not\(length\({_COLUMN}\)<= ?(?P<given>\d+)\)"]
# The regular expressions that mean the same to PostgreSQL, in any locale, as they do in ECMA-262.
_PORTABLE_PATTERN = re.compile(
    r"\^?(([\w @:/-]|\\\.|\[([a-zA-Z0-9]-[a-zA-Z0-9]|[\w.@%+ ])+-?\])([*+?]|\{\d\d?(,\d?\d?)?\})?)+\$?", re.ASCII
)


@dataclass(frozen=True)
class Catalog:
    """What the warehouse holds. `keywords` are the words that, unquoted, never name a column."""

    database: str
    tables: Mapping[Relation, Table]
    keywords: Collection[str]

    def find_table(self, shape: Shape, part: str) -> Table | None:
        database, relation = shape.locate(part)
        table = self.tables.get(relation)
        return table if table and (database, relation) == (self.database, table.relation) else None

    def find_column(self, shape: Shape, table: Table, token: str) -> Column | None:
        return None if token in self.keywords else table.columns.get(shape.unquote(token))


@dataclass(frozen=True)
class Shortcut:
    """A rule that stands for a test, on the rows of `relation` that pass `row_filter`.

    With `counts_values`, the test counts the distinct values of the rows that the rule finds. `overlooked` finds rows
    that the rule leaves out, and that the test counts if there are several.
    """

    relation: Relation
    rule: rules.Rule
    row_filter: str | None = None
    counts_values: bool = False
    overlooked: rules.Rule | None = None
    has_n_records: bool = False
    """Whether the test's result has the column `n_records`, which adds up to the failing rows."""


def find_shortcut(shape: Shape, catalog: Catalog) -> Shortcut | None:
    table = catalog.find_table(shape, "table")
    if table is None:
        return None
    if shape.kind in ("rows", "values"):
        return _for_rows(shape, table, catalog)
    columns = [catalog.find_column(shape, table, token) for token in shape.parts["key"].split(",")]
    key = tuple(column.name for column in columns if column and column.base in types.COMPARABLE | types.CHARACTER)
    if len(key) != len(columns) or (len(key) > 1 and shape.kind != "whole_key"):
        return None
    where = shape.restore(shape.parts.get("where", "")) or None
    if shape.kind == "key":
        return Shortcut(table.relation, rules.Duplicates(key), where, has_n_records=True)
    if shape.kind == "whole_key":
        has_key = " or ".join(f"{table.columns[name].sql} is not null" for name in key)
        return Shortcut(table.relation, rules.Duplicates(key), where, overlooked=rules.Expect(has_key))
    parent = catalog.find_table(shape, "parent")
    field = parent and catalog.find_column(shape, parent, shape.parts["field"])
    if not parent or not field:
        return None
    return Shortcut(table.relation, rules.Orphans(key, parent.relation, (field.name,)), where)


def _for_rows(shape: Shape, table: Table, catalog: Catalog) -> Shortcut | None:
    """A test's `where` becomes a part of its condition, so that tests with different ones still share a scan."""
    outputs = [output.partition(" as ")[0] for output in shape.parts.get("outputs", "*").split(",")]
    if not all(each == "*" or each.isdigit() or catalog.find_column(shape, table, each) for each in outputs):
        return None
    if where := shape.parts.get("where"):
        rule: rules.Rule = rules.Expect(shape.restore(f"not (({where}) and ({shape.condition}))"))
    else:
        rule = _find_faster_rule(shape, table, catalog) or rules.Expect(shape.restore(f"not ({shape.condition})"))
    counts_values = shape.kind == "values"
    has_n_records = counts_values and shape.condition.startswith(f"({shape.parts['value']})not in")
    return Shortcut(table.relation, rule, counts_values=counts_values, has_n_records=has_n_records)


def _find_faster_rule(shape: Shape, table: Table, catalog: Catalog) -> rules.Rule | None:
    def match(forms: list[str], bases: Collection[str]) -> tuple[str, list[str]] | None:
        """The column and the constants of the condition, if it has one of these forms."""
        for found in filter(None, (re.fullmatch(form, shape.condition) for form in forms)):
            column = catalog.find_column(shape, table, found["column"] or found["bracketed"])
            if column and column.base in bases and column.bytewise:
                return column.name, [shape.unquote(each) for each in found.groupdict().get("given", "0").split(",")]
        return None

    if found := match(_IS_NULL, types.COMPARABLE | types.CHARACTER):
        return rules.Missing(found[0])
    if found := match(_NOT_LISTED, types.TEXT):
        return rules.Invalid(found[0], values=tuple(found[1]))
    if found := match(_TOO_LONG, types.TEXT):
        return rules.WrongLength(found[0], maximum=int(found[1][0]))
    if (found := match(_NO_MATCH, types.TEXT)) and _PORTABLE_PATTERN.fullmatch(found[1][0]):
        return rules.Invalid(found[0], pattern=found[1][0])
    return None
