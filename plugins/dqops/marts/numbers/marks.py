"""Learn the decimal mark of each column that `to_numeric` reads, table by table, and expand the macro."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dqops.core.database import Tx
from dqops.core.own_columns import PART
from dqops.core.queries import queries
from dqops.files.reader.notation import CURRENCY
from dqops.loading.intake.stored_numbers import STORED_NUMBERS
from dqops.marts.numbers.expressions import is_ambiguous_sql, is_plain_sql, number_sql, read_sql, respell_sql
from dqops.marts.numbers.origins import Origin, find_origins
from dqops.marts.resolve import Rewrites, Stack
from dqops.marts.sources import SourceTable
from dqops.marts.template import MartTemplate
from dqops.messages.errors import refusal
from dqops.sql import types
from dqops.sql.names import identifier, literal, literal_array

SQL = queries("marts/numbers/marks")


@dataclass(frozen=True)
class Spelling:
    """How one table, or one part of a bundle's table, writes one column."""

    origin: Origin
    needs_mark: bool
    """It has ambiguous values, such as `1.234`."""
    mark: str | None
    currencies: Sequence[str] = ()
    has_percentages: bool = False
    has_other_numbers: bool = False
    part: str = ""


def expand_numbers(tx: Tx, template: MartTemplate, stacks: Sequence[Stack], *, scan: bool) -> tuple[str, Rewrites]:
    """Return the template's text with `to_numeric` expanded, and the columns that the stacks must respell for it.

    Without `scan` no table is read, which is enough to EXPLAIN the query.
    """
    text = template.text
    rewrites: dict[tuple[str, SourceTable], dict[str, str]] = defaultdict(dict)
    all_origins = find_origins(tx, template, stacks) if scan and template.numbers else {}
    for number in template.numbers:
        origins = all_origins.get(number.function, [None])
        spellings = list(_read_spellings(tx, [origin for origin in origins if origin], number.decimal))
        _refuse_misread_inputs(number.argument, number.decimal, spellings)
        spellings = [each for each in spellings if not each.origin.is_computed]
        _refuse_mixed_units(number.argument, spellings)
        in_doubt = [each for each in spellings if each.needs_mark]
        left = {number.decimal} if None in origins else set()
        disagree = len(left | {each.mark for each in in_doubt}) > 1
        respelt: dict[tuple[str, SourceTable, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for each in in_doubt:
            # Once stacked, a row no longer shows its table. So where tables disagree, each settles its own values.
            table, column, stack, *_ = each.origin
            if disagree and each.mark and stack:
                respelt[stack.macro.relation, table, column][each.mark].append(each.part)
            else:
                left.add(each.mark)
        for (relation, table, column), parts in respelt.items():
            rewrites[relation, table][column] = _respell_parts_sql(identifier(column), parts)
        # Nothing is known of computed values. So one that contradicts `decimal` fails, as others may be misread.
        sql = number_sql(number.argument, left.pop() if len(left) == 1 else None, only_this_mark=None in origins)
        text = text.replace(number.placeholder, sql)
    return text, rewrites


def _respell_parts_sql(column: str, parts_by_mark: Mapping[str, Sequence[str]]) -> str:
    cases = []
    for mark, parts in parts_by_mark.items():
        if not any(parts):  # the table is all one part
            return respell_sql(column, mark)
        cases.append(f"when {PART} = any({literal_array(sorted(parts))}) then {respell_sql(column, mark)}")
    return f"case {' '.join(cases)} else {column}::text end"


def _refuse_misread_inputs(argument: str, decimal: str | None, spellings: Sequence[Spelling]) -> None:
    """A computed value has only `decimal` to go by, so that must be the mark of each table that has one."""
    for each in spellings:
        if each.origin.is_computed and each.needs_mark and each.mark != decimal:
            raise refusal("marts.number_computed", expression=argument, mark=each.mark, **_describe(each.origin))


def _describe(origin: Origin) -> dict[str, str]:
    return {"column": origin.column, "resource": origin.table.resource_identity or origin.table.table_name}


def _refuse_mixed_units(column: str, spellings: Sequence[Spelling]) -> None:
    currencies = {sign for each in spellings for sign in each.currencies if sign not in each.origin.removed}
    if len(currencies) > 1:
        raise refusal("marts.number_currencies", column=column, currencies=sorted(currencies))
    has_percentages = any(each.has_percentages and "%" not in each.origin.removed for each in spellings)
    if has_percentages and any(each.has_other_numbers for each in spellings):
        raise refusal("marts.number_percentages", column=column)


def _read_spellings(tx: Tx, origins: Sequence[Origin], default: str | None) -> Iterator[Spelling]:
    params = {
        "schemas": [origin.table.schema_name for origin in origins],
        "tables": [origin.table.table_name for origin in origins],
        "columns": [origin.column for origin in origins],
        "versions": [origin.table.version_id for origin in origins],
    }
    for row in tx.execute(SQL["declared"], params).fetchall():
        origin = origins[row.position - 1]
        if row.is_number:  # it has a point once a stack or an expression has made text of it
            is_text = origin.is_computed or bool(origin.stack and origin.stack.is_text)
            yield Spelling(origin, is_text and row.base not in types.INTEGER, ".")
            continue
        layout = row.layout or {}
        parts = layout.get("parts", {})
        for seen in tx.execute(_scan_sql(origin, f"coalesce({PART}, '')" if parts else "''::text")).fetchall():
            if seen.part is None:
                yield Spelling(origin, False, None, seen.currencies or (), seen.has_percentages, seen.has_others)
            elif seen.needs_mark:
                mark = _choose_mark(origin, seen, parts.get(seen.part, layout), row.decimal, default)
                yield Spelling(origin, True, mark, part=seen.part)


def _choose_mark(
    origin: Origin, seen: Any, layout: Mapping[str, Any], declared: str | None, default: str | None
) -> str | None:
    """The mark of one file's ambiguous values. A number that the file stores has a point, whatever is declared."""
    stored = layout.get(STORED_NUMBERS, {}).get(origin.column)
    if stored == "only":
        return "."
    if STORED_NUMBERS not in layout and layout.get("format") in ("json", "json lines", "workbook"):
        stored = "unknown"  # it was loaded before that was noted
    # Stored numbers say nothing of the text beside them.
    shows = {".": seen.shows_point and stored != "mixed", ",": seen.shows_comma}
    shown = [mark for mark, is_shown in shows.items() if is_shown]
    own = shown[0] if len(shown) == 1 else None
    mark = declared or own or default
    where = _describe(origin)
    if stored and mark == "," and seen.may_be_stored:
        raise refusal("marts.number_mixed", **where)
    if own and own != mark:
        raise refusal("marts.number_against_source", **where)
    return mark


def _scan_sql(origin: Origin, part: str) -> str:
    column = identifier(origin.column)
    return SQL["scan"].format(
        table=origin.table.relation.sql,
        part=part,
        column=column,
        needs_no_look=is_plain_sql(column),
        by_point=read_sql("shape", "."),
        by_comma=read_sql("shape", ","),
        is_ambiguous=is_ambiguous_sql("shape"),
        is_plain=is_plain_sql("shape", "."),
        currency=literal(CURRENCY),
    )
