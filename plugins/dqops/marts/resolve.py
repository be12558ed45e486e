"""A mart's SQL with its macros resolved. Each macro becomes a CTE in front of the author's own text."""

from collections.abc import Mapping, Sequence
from functools import cache

from psycopg import sql

from dqops.marts.sources import SourceTable
from dqops.marts.template import Macro, MartTemplate
from dqops.messages.errors import refusal

AUTHORED = "\n/* the mart's own SQL */ "
"""What follows this in a resolved query is its template's text, and then `CLOSING`."""
CLOSING = "\n) as mart"
GROUP = 50  # PostgreSQL plans a flat union in quadratic time

Columns = Mapping[SourceTable, Mapping[str, bool]]


def resolved_sql(template: MartTemplate, matches: Sequence[Sequence[SourceTable]], columns: Columns) -> str:
    ctes = [
        f"{macro.relation} as not materialized (\n{expand(macro, sources, columns)}\n)"
        for macro, sources in zip(template.macros, matches, strict=True)
    ]
    opening = "with " + ",\n".join(ctes) + "\n" if ctes else ""
    return f"{opening}select * from ({AUTHORED}{template.text}{CLOSING}"


def expand(macro: Macro, candidates: Sequence[SourceTable], columns: Columns) -> str:
    kept = [source for source in candidates if source in columns]
    if not kept and macro.name == "ref":
        raise refusal("marts.upstream_not_built", upstream=macro.argument)
    if not kept and not macro.expected_columns:
        raise refusal("marts.no_match", macro=macro.name, argument=macro.argument)
    if macro.require_all_columns:
        kept = [source for source in kept if columns[source].keys() >= set(macro.expected_columns)]

    data_columns = (name for source in kept for name, is_data in columns[source].items() if is_data)
    names = macro.expected_columns or tuple(dict.fromkeys(data_columns))
    # One table keeps its types. Tables that are stacked can agree only on text.
    cast = "" if macro.name in ("live_table", "ref") and not macro.expected_columns else "::text"
    selects = [_select(macro, source, names, columns[source], cast) for source in kept]
    empty = ", ".join(f"null::text as {_name(name)}" for name in (*names, macro.source_marker) if name)
    union = _union(selects) if selects else f"select {empty} where false"
    if macro.require_all_columns or len(kept) < len(candidates):
        return f"/* macro_coverage: kept {len(kept)} of {len(candidates)} */\n{union}"
    return union


def _select(macro: Macro, source: SourceTable, names: Sequence[str], present: Mapping[str, bool], cast: str) -> str:
    items = [_name(name) + cast if name in present else f"null::text as {_name(name)}" for name in names]
    if macro.source_marker:
        items.append(f"{sql.Literal(source.table_name).as_string()}::text as {_name(macro.source_marker)}")
    return f"select {', '.join(items)} from {sql.Identifier(source.schema_name, source.table_name).as_string()}"


def _union(selects: Sequence[str]) -> str:
    if len(selects) <= GROUP:
        return "\nunion all ".join(selects)
    groups = (_union(selects[start : start + GROUP]) for start in range(0, len(selects), GROUP))
    return _union([f"select * from ({group} offset 0) as part" for group in groups])


@cache
def _name(name: str) -> str:
    return sql.Identifier(name).as_string()
