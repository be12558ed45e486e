"""Recognise the compiled SQL of a test that asks a simple question of one table.

The SQL is what dbt runs, so it is matched and the test's name is not: an overridden `not_null` is no `not_null`, and
a hand-written `select * from t where ...` is as simple as one.
"""

import re
from dataclasses import dataclass
from typing import Literal

from dqops.sql.names import Relation

Kind = Literal["rows", "values", "key", "whole_key", "reference"]

NAME = r'(?:"\d+"|[a-z_][a-z0-9_]*)'
NAMES = rf"{NAME}(?:,{NAME})*"
_QUOTED_OR_COMMENT = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|--[^\n\r]*|/\*.*?\*/""", re.DOTALL)
# Dollar quotes, escape strings, nested comments, letters that PostgreSQL does not fold, and the engine's placeholders.
_HARD_TO_READ = re.compile(r"""[$;]|\be'|&['"]|/\*|\*/|[^\x00-\x7f]""", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"""['"]\$?\{(object|table|model|property|column|field|schema)\}['"]""")
# What makes a part of a query more than an expression on one row, or ties it to the aliases around it.
_NOT_ON_ONE_ROW = re.compile(
    r"\b(select|table|group|having|window|order|limit|offset|fetch|union|except|intersect)\b" + rf"|\b{NAME}\.|\"\."
)
_OUTPUT = rf"(?:\*|(?:{NAME}|\d+)(?: as {NAME})?)"
_TABLE = r'"\d+"\."\d+"\."\d+"'
_HOLES = {
    "model": rf"(?P<table>{_TABLE})|\(select \* from (?P<filtered>{_TABLE}) where ?(?P<where>.+?)\)dbt_subquery",
    "parent": _TABLE,
    "outputs": rf"{_OUTPUT}(?:,{_OUTPUT})*",
    "name": NAME,
    "field": NAME,
    "key": NAMES,
}
# Each shape has its kind, the condition that a failing row meets, and its SQL.
_SHAPES: tuple[tuple[Kind, str, str], ...] = (
    ("rows", "{condition}", "select {outputs} from {model} where {condition}"),
    ("rows", "{value} is null", "select {value} from {model} where {value} is null"),
    (
        "key",
        "",
        """select {key} as unique_field, count(*) as n_records from {model} where {key} is not null
        group by {key} having count(*) > 1""",
    ),
    (
        "values",
        "({value})not in({values})",
        """with all_values as (select {value} as value_field, count(*) as n_records from {model} group by {value})
        select * from all_values where value_field not in ({values})""",
    ),
    (
        "reference",
        "",
        """with child as (select {key} as from_field from {model} where {key} is not null),
        parent as (select {field} as to_field from {parent})
        select from_field from child left join parent on child.from_field = parent.to_field
        where parent.to_field is null""",
    ),
    (  # dbt_utils.accepted_range
        "rows",
        "{condition}",
        """with meet_condition as (select * from {model}),
        validation_errors as (select * from meet_condition where {condition}) select * from validation_errors""",
    ),
    (  # dbt_utils.not_empty_string
        "rows",
        "trim({name}) = ''",
        """with all_values as (select trim({name}) as {name} from {model}),
        errors as (select * from all_values where {name} = '') select * from errors""",
    ),
    (  # dbt_utils.not_empty_string, without trim_whitespace
        "rows",
        "{name} = ''",
        """with all_values as (select {name} from {model}),
        errors as (select * from all_values where {name} = '') select * from errors""",
    ),
    (  # dbt_utils.not_accepted_values
        "values",
        "({value})in({values})",
        """with all_values as (select distinct {value} as value_field from {model}),
        validation_errors as (select value_field from all_values where value_field in ({values}))
        select * from validation_errors""",
    ),
    (  # dbt_utils.unique_combination_of_columns
        "whole_key",
        "",
        """with validation_errors as (select {key} from {model} group by {key} having count(*) > 1)
        select * from validation_errors""",
    ),
)


@dataclass(frozen=True)
class Shape:
    """What a test asks. Its texts are simplified SQL, which `restore` makes whole again.

    The test returns the `rows` that meet the condition, their distinct `values`, the repeats of a `key` that is not
    NULL or of a `whole_key`, or the rows whose `reference` is not the `field` of a row of the `parent`.
    """

    kind: Kind
    parts: dict[str, str]
    condition: str
    quoted: tuple[str, ...]

    def restore(self, text: str) -> str:
        return re.sub(r"""(['"])(\d+)\1""", lambda found: self.quoted[int(found[2])], text)

    def unquote(self, text: str) -> str:
        """The name, or the text of the string, that one token stands for."""
        whole = self.restore(text)
        return whole[1:-1].replace(whole[0] * 2, whole[0]) if whole[0] in "'\"" else whole

    def locate(self, part: str) -> tuple[str, Relation]:
        """The database and the relation that a part names."""
        database, schema, name = map(self.unquote, self.parts[part].split("."))
        return database, Relation(schema, name)


def recognise(sql: str) -> Shape | None:
    text, quoted = _simplify(sql)
    if not text or _PLACEHOLDER.search(sql):
        return None
    for kind, condition, pattern in _PATTERNS:
        if found := pattern.fullmatch(text):
            parts = {name: part for name, part in found.groupdict().items() if part}
            parts["table"] = found["table"] or found["filtered"]
            expressions = [parts.get(name, "") for name in ("where", "condition", "value", "values")]
            if not any(map(_NOT_ON_ONE_ROW.search, expressions)):
                return Shape(kind, parts, condition.format_map(parts), quoted)
    return None


def _simplify(sql: str) -> tuple[str, tuple[str, ...]]:
    """Drop comments, case and needless spaces. Each quoted text is set aside, and its number takes its place."""
    quoted: dict[str, int] = {}

    def set_aside(found: re.Match[str]) -> str:
        token = found[0]
        if token[0] not in "'\"":
            return "/*" if token.startswith("/*") and "/*" in token[2:] else " "
        return token if token == "''" else f"{token[0]}{quoted.setdefault(token, len(quoted))}{token[0]}"

    text = _QUOTED_OR_COMMENT.sub(set_aside, sql)
    if _HARD_TO_READ.search(text):
        return "", ()
    return re.sub(r" ?([(),]) ?", r"\1", " ".join(text.lower().split())), tuple(quoted)


def _compile(shape: str) -> re.Pattern[str]:
    """Make a regular expression of a shape's SQL. A hole that comes again must hold the same text."""
    pattern, seen = "", set()
    for index, piece in enumerate(re.split(r"\{(\w+)\}", _simplify(shape)[0])):
        if index % 2 == 0:  # the space between a word and a hole is gone if a bracket stands there
            pattern += re.escape(piece).replace(r"\ ", r"(?: |(?=\()|(?<=\)))")
        else:
            pattern += f"(?P={piece})" if piece in seen else f"(?P<{piece}>{_HOLES.get(piece, '.+?')})"
            seen.add(piece)
    return re.compile(pattern)


_PATTERNS = [(kind, condition, _compile(sql)) for kind, condition, sql in _SHAPES]
