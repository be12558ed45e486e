"""Pair the columns of two tables, and bring each pair to one type that compares without losing anything."""

from dataclasses import dataclass

from dqops.messages.errors import failure
from dqops.quality.diff.model import Comparison
from dqops.quality.diff.options import Options
from dqops.sql import types
from dqops.sql.catalog import Column, Table

MAX_COLUMNS = 800  # a row of a query holds 1,664 values, and each column has two

# citext calls `a` and `A` equal, and two enums are two types. So they are compared as text.
_OWN_EQUALITY = types.COMPARABLE - {"citext", "enum"}
_JSON = {"json", "jsonb"}


@dataclass(frozen=True)
class Pair:
    """A column of A and its counterpart in B. Generated SQL calls both `alias`."""

    a: Column
    b: Column
    alias: str
    is_sensitive: bool

    @property
    def name(self) -> str:
        return self.a.name

    @property
    def type(self) -> str:
        """The type that both are compared as."""
        bases = {self.a.base, self.b.base}
        if len(bases) == 1 and bases <= _OWN_EQUALITY:
            return self.a.base
        for family, common in ((types.INTEGER, "int8"), (types.NUMBER, "numeric"), (_JSON, "jsonb")):
            if bases <= family:
                return common
        if bases <= types.MOMENT:
            return "timestamptz" if "timestamptz" in bases else "timestamp"
        return "text"


@dataclass(frozen=True)
class Pairing:
    key: list[Pair]
    values: list[Pair]
    only_in_a: list[str]
    only_in_b: list[str]

    @property
    def pairs(self) -> list[Pair]:
        return self.key + self.values


def pair_columns(comparison: Comparison) -> Pairing:
    """Pair the columns by name, whatever their order. A name that differs only by case will do."""
    a, b, options = comparison.a.table, comparison.b.table, comparison.options
    left_out_a, left_out_b = _find_excluded(a, b, options)
    partners = _find_partners(a, b, options)
    pairs = {
        name: make_pair(a.columns[name], partner, f"c{number}", comparison.sensitive)
        for number, (name, partner) in enumerate(partners.items())
        if name not in left_out_a and partner.name not in left_out_b
    }

    def pick(names: tuple[str, ...]) -> list[Pair]:
        own = dict.fromkeys(a.column(name).name for name in names)
        for name in own.keys() - pairs.keys():
            if name in partners or name in left_out_a:
                raise failure("diff.excluded_and_used", column=name)
            raise failure("checks.no_column", table=str(b.relation), column=name)
        return [pairs[name] for name in own]

    key = pick(_default_key(a, b, pairs) if options.key is None else options.key)
    values = [pair for pair in pick(options.columns) or pairs.values() if pair not in key]
    if not key and not values:
        raise failure("diff.nothing_in_common", a=str(a.relation), b=str(b.relation))
    if len(key) + len(values) > MAX_COLUMNS:
        raise failure("diff.too_wide", limit=MAX_COLUMNS)
    if options.columns:
        return Pairing(key, values, [], [])
    seen_a, seen_b = left_out_a | partners.keys(), left_out_b | {each.name for each in partners.values()}
    lone_a, lone_b = ([name for name in t.columns if name not in seen] for t, seen in ((a, seen_a), (b, seen_b)))
    return Pairing(key, values, lone_a, lone_b)


def make_pair(a: Column, b: Column, alias: str, sensitive: frozenset[str]) -> Pair:
    return Pair(a, b, alias, is_sensitive=not sensitive.isdisjoint({a.name.lower(), b.name.lower()}))


def cast_sql(column: Column, target: str) -> str:
    """A column as the type that it is compared as. A bare column stays bare, so that its index serves."""
    if target == "text":
        return f'{column.sql}::text collate "C"'
    if target == "numeric":
        return numeric_sql(column.sql, column.base)
    if column.base == "json":  # jsonb cannot hold a NUL, so such a value is compared as it was written
        text = f"{column.sql}::text"
        return rf"case when strpos({text}, '\u0000') > 0 then to_jsonb({text}) else {column.sql}::jsonb end"
    return column.sql if column.base == target and not column.beneath_domain else f"{column.sql}::{target}"


def numeric_sql(expression: str, base: str) -> str:
    """A number as numeric. A float goes through its text, because the direct cast keeps only 15 digits."""
    return f"{expression}::text::numeric" if base in types.FLOAT else f"{expression}::numeric"


def _find_partners(a: Table, b: Table, options: Options) -> dict[str, Column]:
    """B's column for each of A's that has one. A rename comes first, then the exact name, then another case."""
    chosen = {a.column(old).name: b.column(new) for old, new in options.renamed}
    taken = {column.name for column in chosen.values()}
    for name in sorted(a.columns.keys() - chosen.keys(), key=lambda name: (name not in b.columns, name)):
        if (partner := b.find(name)) and partner.name not in taken:
            chosen[name] = partner
            taken.add(partner.name)
    return {name: chosen[name] for name in a.columns if name in chosen}


def _find_excluded(a: Table, b: Table, options: Options) -> tuple[set[str], set[str]]:
    for name in options.exclude:
        if not (a.find(name) or b.find(name)):
            raise failure("diff.unknown_column", column=name)
    in_a, in_b = ({column.name for column in map(table.find, options.exclude) if column} for table in (a, b))
    return in_a, in_b


def _default_key(a: Table, b: Table, pairs: dict[str, Pair]) -> tuple[str, ...]:
    """The primary key of A, or else of B, if both tables have its columns."""
    names_in_a = {pair.b.name: name for name, pair in pairs.items()}
    keys = a.primary_key, tuple(names_in_a.get(name, "") for name in b.primary_key)
    return next((key for key in keys if key and pairs.keys() >= set(key)), ())
