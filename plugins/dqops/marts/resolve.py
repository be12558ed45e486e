"""Turn a mart's template into a query. Each macro becomes a CTE in front of the author's own SQL."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dqops.core.database import Tx
from dqops.marts.sources import LiveTables, SourceColumns, SourceTable, read_columns
from dqops.marts.template import Macro, MartTemplate
from dqops.messages.errors import refusal
from dqops.sql.names import Relation, identifier, literal

AUTHORED = "\n/* the mart's own SQL */ "
"""In a resolved query, the author's own SQL stands between this marker and `CLOSING`."""
CLOSING = "\n) as mart"
MAX_UNION_BRANCHES = 50  # PostgreSQL plans a flat union in quadratic time, so longer ones are nested


@dataclass(frozen=True)
class Stack:
    """The tables and columns that a macro stands for."""

    macro: Macro
    tables: SourceColumns
    names: Sequence[str]
    candidates: int

    @property
    def is_text(self) -> bool:
        """A single table keeps its types. Stacked tables may disagree on them, so their columns are cast to text."""
        return self.macro.name not in ("live_table", "ref") or bool(self.macro.expected_columns)


Rewrites = Mapping[tuple[str, SourceTable, str], str]
"""SQL to select in place of a column, by the macro's relation, the table and the column's name."""


def find_stacks(tx: Tx, template: MartTemplate, live: LiveTables) -> list[Stack]:
    matches = {macro: live.find_sources(macro) for macro in template.macros}
    columns = read_columns(tx, [table for tables in matches.values() for table in tables])
    return [_make_stack(macro, tables, columns, live.count_candidates(macro)) for macro, tables in matches.items()]


def resolve_sql(text: str, stacks: Sequence[Stack], rewrites: Rewrites) -> str:
    ctes = [f"{stack.macro.relation} as not materialized (\n{_stack_sql(stack, rewrites)}\n)" for stack in stacks]
    opening = "with " + ",\n".join(ctes) + "\n" if ctes else ""
    return f"{opening}select * from ({AUTHORED}{text}{CLOSING}"


def _make_stack(macro: Macro, matches: Sequence[SourceTable], columns: SourceColumns, candidates: int) -> Stack:
    existing = [source for source in matches if source in columns]
    if not existing and macro.name == "ref":
        raise refusal("marts.upstream_not_built", upstream=macro.argument)
    kept = {source: columns[source] for source in existing if columns[source].keys() >= macro.required}
    if not kept and not macro.expected_columns:
        if existing:
            raise refusal("marts.none_kept", macro=macro.name, argument=macro.argument, columns=macro.require_columns)
        raise refusal("marts.no_match", macro=macro.name, argument=macro.argument)
    data_columns = (name for table in kept.values() for name, is_data in table.items() if is_data)
    return Stack(macro, kept, macro.expected_columns or tuple(dict.fromkeys(data_columns)), candidates)


def _stack_sql(stack: Stack, rewrites: Rewrites) -> str:
    selects = [_select_from(source, stack, rewrites) for source in stack.tables]
    empty = ", ".join(f"null::text as {identifier(name)}" for name in (*stack.names, stack.macro.source_marker) if name)
    union = _union_all(selects) if selects else f"select {empty} where false"
    if stack.macro.required or len(stack.tables) < stack.candidates:
        return f"/* macro_coverage: kept {len(stack.tables)} of {stack.candidates} */\n{union}"
    return union


def _select_from(source: SourceTable, stack: Stack, rewrites: Rewrites) -> str:
    macro, present, cast = stack.macro, stack.tables[source], "::text" if stack.is_text else ""
    items = []
    for name in stack.names:
        other = rewrites.get((macro.relation, source, name)) if name in present else "null::text"
        items.append(f"{other} as {identifier(name)}" if other else identifier(name) + cast)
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
