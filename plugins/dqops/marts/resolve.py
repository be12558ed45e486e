"""Turn a mart's template into a query. Each macro becomes a CTE in front of the author's own SQL."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from dqops.core.database import Tx
from dqops.core.name_matching import find_name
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

    def find_column(self, table: SourceTable, name: str) -> str | None:
        """The table's own name for a column of the stack, which may differ in case. None if it lacks the column."""
        own = find_name(name, self.tables[table])
        return own if own == name or own not in self.names else None


Rewrites = Mapping[tuple[str, SourceTable, str], str]
"""SQL to select in place of a column, by the macro's relation, the table and its own name for the column."""


def find_stacks(tx: Tx, template: MartTemplate, live: LiveTables) -> list[Stack]:
    matches = {macro: live.find_sources(macro) for macro in template.macros}
    columns = read_columns(tx, [table for tables in matches.values() for table in tables])
    return [
        _make_stack(macro, tables, columns, live.count_candidates(macro), template.text)
        for macro, tables in matches.items()
    ]


def resolve_sql(text: str, stacks: Sequence[Stack], rewrites: Rewrites) -> str:
    ctes = [f"{stack.macro.relation} as not materialized (\n{_stack_sql(stack, rewrites)}\n)" for stack in stacks]
    opening = "with " + ",\n".join(ctes) + "\n" if ctes else ""
    return f"{opening}select * from ({AUTHORED}{text}{CLOSING}"


def _make_stack(
    macro: Macro, matches: Sequence[SourceTable], columns: SourceColumns, candidates: int, text: str
) -> Stack:
    existing = [source for source in matches if source in columns]
    if not existing and macro.name == "ref":
        raise refusal("marts.upstream_not_built", upstream=macro.argument)
    kept = {
        source: columns[source]
        for source in existing
        if all(find_name(name, columns[source]) for name in macro.required)
    }
    if not kept and not macro.expected_columns:
        if existing:
            raise refusal("marts.none_kept", macro=macro.name, argument=macro.argument, columns=macro.require_columns)
        raise refusal("marts.no_match", macro=macro.name, argument=macro.argument)
    return Stack(macro, kept, macro.expected_columns or tuple(_name_columns(macro, kept, text)), candidates)


def _name_columns(macro: Macro, tables: SourceColumns, text: str) -> Iterator[str]:
    """Name the stack's columns. Names that differ only in case are one, unless a table or the SQL has several."""
    spellings: dict[str, list[str]] = defaultdict(list)
    for name in dict.fromkeys(name for table in tables.values() for name, is_data in table.items() if is_data):
        spellings[name.lower()].append(name)
    for lower, found in spellings.items():
        choices = list(dict.fromkeys([*(name for name in macro.require_columns if name.lower() == lower), *found]))
        if len(choices) == 1 or any(len(table.keys() & found) > 1 for table in tables.values()):
            yield from found
        else:
            yield from [name for name in choices if _is_mentioned(name, text)] or choices[:1]


def _is_mentioned(name: str, text: str) -> bool:
    """Whether the SQL has this very name, other than as an alias. A name without quotes is read in lower case."""
    text = re.sub(r'(?i)\bas\s+(?:\w+|"[^"]*")', "", text)
    return identifier(name) in text or bool(re.search(rf"""(?<![\w"']){re.escape(name)}(?![\w"'])""", text.lower()))


def _stack_sql(stack: Stack, rewrites: Rewrites) -> str:
    selects = [_select_from(source, stack, rewrites) for source in stack.tables]
    empty = ", ".join(f"null::text as {identifier(name)}" for name in (*stack.names, stack.macro.source_marker) if name)
    union = _union_all(selects) if selects else f"select {empty} where false"
    if stack.macro.required or len(stack.tables) < max(stack.candidates, 1):
        return f"/* macro_coverage: kept {len(stack.tables)} of {stack.candidates} */\n{union}"
    return union


def _select_from(source: SourceTable, stack: Stack, rewrites: Rewrites) -> str:
    macro, cast = stack.macro, "::text" if stack.is_text else ""
    items = []
    for name in stack.names:
        own = stack.find_column(source, name)
        value = rewrites.get((macro.relation, source, own), identifier(own) + cast) if own else "null::text"
        items.append(value if value == identifier(name) + cast else f"{value} as {identifier(name)}")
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
