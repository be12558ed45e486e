"""Learn the decimal mark of each column that `to_numeric` reads, table by table, and expand the macro."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dqops.core.database import Tx
from dqops.core.queries import queries
from dqops.files.reader.notation import CURRENCY
from dqops.marts.numbers.expressions import is_ambiguous_sql, is_plain_sql, number_sql, read_sql, respell_sql
from dqops.marts.numbers.origins import Origin, find_origins
from dqops.marts.resolve import Rewrites, Stack
from dqops.marts.template import MartTemplate
from dqops.messages.errors import refusal
from dqops.sql import types
from dqops.sql.names import identifier, literal

SQL = queries("marts/numbers/marks")


@dataclass(frozen=True)
class Spelling:
    """How one table writes one column."""

    origin: Origin
    needs_mark: bool
    """It has ambiguous values, such as `1.234`."""
    mark: str | None
    currencies: Sequence[str] = ()
    has_percentages: bool = False
    has_other_numbers: bool = False


def expand_numbers(tx: Tx, template: MartTemplate, stacks: Sequence[Stack], *, scan: bool) -> tuple[str, Rewrites]:
    """Return the template's text with `to_numeric` expanded, and the columns that the stacks must respell for it.

    Without `scan` no table is read, which is enough to EXPLAIN the query.
    """
    text, rewrites = template.text, {}
    all_origins = find_origins(tx, template, stacks) if scan and template.numbers else {}
    for number in template.numbers:
        origins = all_origins.get(number.function, [None])
        spellings = list(_read_spellings(tx, [origin for origin in origins if origin]))
        _refuse_mixed_units(number.argument, spellings)
        marks = [(each.origin, each.mark or number.decimal) for each in spellings if each.needs_mark]
        left = {number.decimal} if None in origins else set()
        disagree = len(left | {mark for _, mark in marks}) > 1
        for origin, mark in marks:
            # Once stacked, a row no longer shows its table. So where tables disagree, each settles its own values.
            if disagree and mark and origin.stack:
                rewrites[origin.stack.macro.relation, origin.table, origin.column] = respell_sql(
                    identifier(origin.column), mark
                )
            else:
                left.add(mark)
        # Nothing is known of computed values. So one that contradicts `decimal` fails, as others may be misread.
        sql = number_sql(number.argument, left.pop() if len(left) == 1 else None, only_this_mark=None in origins)
        text = text.replace(number.placeholder, sql)
    return text, rewrites


def _refuse_mixed_units(column: str, spellings: Sequence[Spelling]) -> None:
    if len(currencies := {sign for each in spellings for sign in each.currencies}) > 1:
        raise refusal("marts.number_currencies", column=column, currencies=sorted(currencies))
    if any(each.has_percentages for each in spellings) and any(each.has_other_numbers for each in spellings):
        raise refusal("marts.number_percentages", column=column)


def _read_spellings(tx: Tx, origins: Sequence[Origin]) -> Iterator[Spelling]:
    params = {
        "schemas": [origin.table.schema_name for origin in origins],
        "tables": [origin.table.table_name for origin in origins],
        "columns": [origin.column for origin in origins],
        "versions": [origin.table.version_id for origin in origins],
    }
    for row in tx.execute(SQL["declared"], params).fetchall():
        origin = origins[row.position - 1]
        if row.is_number:  # it has a point once a stack has made text of it
            yield Spelling(origin, bool(origin.stack and origin.stack.is_text) and row.base not in types.INTEGER, ".")
            continue
        [seen] = tx.execute(_scan_sql(origin))
        shown = [mark for mark, is_shown in ((".", seen.shows_point), (",", seen.shows_comma)) if is_shown]
        mark = row.decimal or (shown[0] if len(shown) == 1 else None)
        if row.is_workbook and mark == "," and seen.may_be_stored:
            mark = None  # the cells that a workbook stores as numbers have a point, even beside text with commas
        yield Spelling(
            origin, bool(seen.needs_mark), mark, seen.currencies or (), seen.has_percentages, seen.has_others
        )


def _scan_sql(origin: Origin) -> str:
    column = identifier(origin.column)
    return SQL["scan"].format(
        table=origin.table.relation.sql,
        column=column,
        needs_no_look=is_plain_sql(column),
        by_point=read_sql("shape", "."),
        by_comma=read_sql("shape", ","),
        is_ambiguous=is_ambiguous_sql("shape"),
        is_plain=is_plain_sql("shape", "."),
        currency=literal(CURRENCY),
    )
