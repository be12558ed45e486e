"""Turn a mart's template into a query. Each macro becomes a CTE in front of the author's own SQL."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from dqops.core.database import Tx
from dqops.core.name_matching import find_name
from dqops.marts.sources import LiveTables, SourceColumns, SourceTable, read_columns
from dqops.marts.template import Macro, MartTemplate
from dqops.messages.errors import refusal
from dqops.sql.names import identifier, literal

AUTHORED = "\n/* the mart's own SQL */ "
"""In a resolved query, the author's own SQL stands between this marker and `CLOSING`."""
CLOSING = "\n) as mart"
MAX_UNION_BRANCHES = 50  # PostgreSQL plans a flat union in quadratic time, so longer ones are nested


@dataclass(frozen=True)
class Stack:
    """The tables and columns that a macro stands for."""

    macro: Macro
    tables: SourceColumns
    names: tuple[str, ...]
    candidates: int

    @property
    def is_text(self) -> bool:
        """A single table keeps its types. Stacked tables may disagree on them, so their columns are cast to text."""
        return self.macro.name not in ("live_table", "ref") or bool(self.macro.expected_columns)

    def find_columns(self, table: SourceTable) -> Mapping[str, str]:
        """The table's own name for each column of the stack that it has. The two may differ in case."""
        return _match_names(self.names, frozenset(self.tables[table]))


Rewrites = Mapping[tuple[str, SourceTable], Mapping[str, str]]
"""SQL to select in place of a column: by the macro's relation and the table, and then by its own name for it."""


@lru_cache(maxsize=1024)  # most tables of a stack have the same columns
def _match_names(wanted: tuple[str, ...], names: frozenset[str]) -> Mapping[str, str]:
    found = {name: find_name(name, names) for name in wanted}
    return {name: own for name, own in found.items() if own and (own == name or own not in found)}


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
    required = macro.required
    kept = {
        source: names
        for source in existing
        if (names := columns[source]).keys() >= required or all(find_name(name, names) for name in required)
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
    own_names, rewritten = stack.find_columns(source), rewrites.get((macro.relation, source), {})
    items = []
    for name in stack.names:
        own = own_names.get(name)
        value = (rewritten.get(own) or identifier(own) + cast) if own else "null::text"
        items.append(value if own == name and own not in rewritten else f"{value} as {identifier(name)}")
    if macro.source_marker:
        items.append(f"{literal(source.table_name)}::text as {identifier(macro.source_marker)}")
    return f"select {', '.join(items)} from {source.relation.sql}"


def _union_all(selects: Sequence[str]) -> str:
    if len(selects) <= MAX_UNION_BRANCHES:
        return "\nunion all ".join(selects)
    groups = (
        _union_all(selects[start : start + MAX_UNION_BRANCHES]) for start in range(0, len(selects), MAX_UNION_BRANCHES)
    )
    return _union_all([f"select * from ({group} offset 0) as part" for group in groups])
