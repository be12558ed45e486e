"""Turn a mart's template into a query. Each macro becomes a CTE in front of the author's own SQL."""

from collections.abc import Container, Sequence

from dqops.marts.sources import SourceColumns, SourceTable
from dqops.marts.template import Macro, MartTemplate
from dqops.messages.errors import refusal
from dqops.sql.names import Relation, identifier, literal

AUTHORED = "\n/* the mart's own SQL */ "
"""In a resolved query, the author's own SQL stands between this marker and `CLOSING`."""
CLOSING = "\n) as mart"
MAX_UNION_BRANCHES = 50  # PostgreSQL plans a flat union in quadratic time, so longer ones are nested


def resolve_sql(template: MartTemplate, matches: Sequence[Sequence[SourceTable]], columns: SourceColumns) -> str:
    ctes = [
        f"{macro.relation} as not materialized (\n{_expand_macro(macro, sources, columns)}\n)"
        for macro, sources in zip(template.macros, matches, strict=True)
    ]
    opening = "with " + ",\n".join(ctes) + "\n" if ctes else ""
    return f"{opening}select * from ({AUTHORED}{template.text}{CLOSING}"


def _expand_macro(macro: Macro, candidates: Sequence[SourceTable], columns: SourceColumns) -> str:
    kept = [source for source in candidates if source in columns]
    if not kept and macro.name == "ref":
        raise refusal("marts.upstream_not_built", upstream=macro.argument)
    if not kept and not macro.expected_columns:
        raise refusal("marts.no_match", macro=macro.name, argument=macro.argument)
    if macro.require_all_columns:
        kept = [source for source in kept if columns[source].keys() >= set(macro.expected_columns)]

    data_columns = (name for source in kept for name, is_data in columns[source].items() if is_data)
    names = macro.expected_columns or tuple(dict.fromkeys(data_columns))
    # A single table keeps its types. Stacked tables may disagree on them, so their columns are cast to text.
    cast = "" if macro.name in ("live_table", "ref") and not macro.expected_columns else "::text"
    selects = [_select_from(source, macro, names, columns[source], cast) for source in kept]
    empty = ", ".join(f"null::text as {identifier(name)}" for name in (*names, macro.source_marker) if name)
    union = _union_all(selects) if selects else f"select {empty} where false"
    if macro.require_all_columns or len(kept) < len(candidates):
        return f"/* macro_coverage: kept {len(kept)} of {len(candidates)} */\n{union}"
    return union


def _select_from(source: SourceTable, macro: Macro, names: Sequence[str], present: Container[str], cast: str) -> str:
    items = [identifier(name) + cast if name in present else f"null::text as {identifier(name)}" for name in names]
    if macro.source_marker:
        items.append(f"{literal(source.table_name)}::text as {identifier(macro.source_marker)}")
    return f"select {', '.join(items)} from {Relation(source.schema_name, source.table_name).sql}"


def _union_all(selects: Sequence[str]) -> str:
    if len(selects) <= MAX_UNION_BRANCHES:
        return "\nunion all ".join(selects)
    groups = (
        _union_all(selects[start : start + MAX_UNION_BRANCHES]) for start in range(0, len(selects), MAX_UNION_BRANCHES)
    )
    return _union_all([f"select * from ({group} offset 0) as part" for group in groups])
