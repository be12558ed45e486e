"""Find the sensitive columns of every table: those that a contract or dbt classifies, and wherever their values go.

A contract that a source names covers its tables. Values go into views, marts and dbt's tables, come from the
columns that those copy, pass through users' functions, and recur in partitions and in the other versions of a source.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from dqops.core.context import Context
from dqops.core.database import Tx, Warehouse, fetch, jsonb, scalar
from dqops.core.queries import queries
from dqops.messages.errors import DqopsError
from dqops.quality.checks import rules
from dqops.quality.contracts import files
from dqops.quality.contracts.classification import (
    UNDECLARED,
    Classification,
    guess_classifications,
    pick_mentioned,
    seems_named,
)
from dqops.quality.contracts.flags import column_name
from dqops.quality.contracts.model import Contract
from dqops.quality.contracts.source_contracts import list_covered_tables
from dqops.settings.yaml_file import yaml_files
from dqops.sql.catalog import Table, column_names, read_view_query
from dqops.sql.engines import Engine
from dqops.sql.names import Relation

SQL = queries("quality/contracts/sensitive")
ALL_COLUMNS = re.compile(r"(?i)(select|[.,])\s*\*")

Sensitive = dict[Relation, frozenset[str]]
"""The sensitive columns of each relation that has any. All names are in lower case."""
Read = Callable[[], AbstractContextManager[Tx]]
Declared = list[tuple[Relation, Classification]]

_parsed: WeakKeyDictionary[Warehouse, dict[tuple[Path, bytes], Contract]] = WeakKeyDictionary()


class Link(NamedTuple):
    """`reader` is built from `source` by `query`, or is a `view`. With neither, the two hold the same kind of rows."""

    source: list[str]
    reader: list[str]
    query: str | None
    view: int | None = None


def sensitive_columns(ctx: Context, also: Sequence[Contract] = (), database: Read | None = None) -> Sensitive:
    """Find them from the project's contracts and `also` these, in the warehouse or in another `database`.

    A file that is not valid unclassifies nothing: what it said before still counts, and so does what it seems to say.
    """
    return _search(ctx, database or ctx.warehouse.read, *_read_contracts(ctx, also), guess=True)


def certainly_sensitive_columns(ctx: Context, also: Sequence[Contract] = ()) -> Sensitive:
    """Like `sensitive_columns`, without guessing what an invalid file says. It is what to delete stored values by."""
    return _search(ctx, ctx.warehouse.read, *_read_contracts(ctx, also), guess=False)


def classified_names(ctx: Context) -> set[str]:
    """The column names that any contract classifies, whatever their table. It asks the database nothing."""
    return _list_classified_names(*_read_contracts(ctx, ()))


def _list_classified_names(contracts: Sequence[Contract], invalid: Sequence[Path]) -> set[str]:
    declared = _list_classifications(contracts)
    guessed = [each for path in invalid for _, each in guess_classifications(path)]
    return {name for each in (*(each for _, each in declared), *guessed) for name in each.sensitive}


def sensitive_in(ctx: Context, *relations: Relation, query: str = "") -> frozenset[str]:
    """The sensitive names of these relations, and of what a query would build from any relation."""
    found = sensitive_columns(ctx)
    names = {name for relation in relations for name in found.get(relation.folded, ())}
    read, functions = _list_read_by(found, query), set[str]()
    if found and query:
        with ctx.warehouse.read() as tx:
            functions = pick_mentioned(_find_revealing_functions(tx, found), query)
    if read or functions:
        from dqops.sql.column_flow import ANY, trace_columns  # the SQL parser is slow to import

        flow = trace_columns(query)
        names |= read | {name for name in flow.made_from or () if flow.reveals(name, {ANY: read})}
        names |= {name for name in flow.made_from or () if flow.calls(name, functions)}
    return frozenset(names)


def names_to_mask(ctx: Context, contract: Contract, database: Read) -> frozenset[str]:
    """The names to mask in all of a contract's objects, because keys and users' queries cross tables."""
    sensitive = sensitive_columns(ctx, [contract], database) if ctx.settings.contracts.mask_sensitive else {}
    checks = [check for table in contract.objects for check in table.checks]
    written = [check.rule for check in checks if isinstance(check.rule, rules.SqlRule)]
    names = _list_read_by(sensitive, " ".join(str(part) for rule in written for part in vars(rule).values()))
    for table in contract.objects:
        names |= sensitive.get(table.relation.folded, frozenset())
        if table.relation.schema == "dqops_store":  # a build of a mart that is not served yet
            names |= _list_read_by(sensitive, column_name(table.element))
    for rule in (check.rule for check in checks if isinstance(check.rule, rules.Orphans)):
        keys = zip(rule.columns, rule.parent_columns, strict=True)  # a foreign key holds its parent's values
        names |= {own.lower() for own, key in keys if key.lower() in sensitive.get(rule.parent.folded, ())}
    objects = {table.name: table.relation for table in contract.objects}
    for other in (check.rule.find_other(objects) for check in checks if isinstance(check.rule, rules.Reconcile)):
        names |= sensitive.get(other.folded, frozenset())
    if ctx.settings.contracts.mask_sensitive and any(getattr(check.rule, "server", None) for check in checks):
        names |= classified_names(ctx)  # the other side of a reconciliation is where views cannot be followed
    if contract.original:  # a copy in another schema holds the same kind of values
        names |= names_to_mask(ctx, contract.original, database)
        names |= _list_added_columns(contract, contract.original, database) if sensitive else set()
    return frozenset(names)


def _list_added_columns(copy: Contract, original: Contract, database: Read) -> set[str]:
    """The columns that only the copy's tables have. Nothing says what they were made from."""
    with database() as tx:
        return {
            name.lower()
            for new, old in zip(copy.objects, original.objects, strict=True)
            for name in set(column_names(tx, new.relation)) - set(column_names(tx, old.relation))
        }


def names_to_mask_elsewhere(
    ctx: Context, contract: Contract, engine: Engine, relations: Collection[Relation]
) -> frozenset[str]:
    """The same, on another engine. Its views cannot be followed, so a name that any contract classifies is masked."""
    if not ctx.settings.contracts.mask_sensitive:
        return frozenset()
    contracts, invalid = _read_contracts(ctx, [contract])
    declared = _list_classifications(contracts)
    names = _list_classified_names(contracts, invalid) - {UNDECLARED}
    classified = {relation for relation, _ in declared}
    own = {relation for relation in relations if relation.folded in classified}
    for relation, table in engine.describe(own).items():
        columns = frozenset(name.lower() for name in table.columns)
        names.update(*(each.among(columns, table.patchy) for named, each in declared if named == relation.folded))
    for rule in (check.rule for table in contract.objects for check in table.checks):
        if isinstance(rule, rules.Orphans):
            keys = zip(rule.columns, rule.parent_columns, strict=True)
            names |= {column.lower() for column, key in keys if key.lower() in names}
    return frozenset(names)


def sensitive_elsewhere(ctx: Context, tables: Mapping[str, Table]) -> dict[str, frozenset[str]]:
    """The sensitive columns of each table on another engine, whichever schema a contract has it in."""
    contracts, invalid = _read_contracts(ctx, ())
    declared = [(relation.name, each) for relation, each in _list_classifications(contracts)]
    declared += [guess for path in invalid for guess in guess_classifications(path)]

    def pick(table: Table) -> frozenset[str]:
        columns, own = frozenset(name.lower() for name in table.columns), table.relation.folded.name
        found = (each.among(columns, table.patchy) if name == own else each.sensitive for name, each in declared)
        return columns & frozenset().union(*found)

    return {key: pick(table) for key, table in tables.items()}


def read_remembered(tx: Tx) -> Sensitive:
    """The columns that were sensitive when the stored values were last cleared."""
    rows = tx.execute(SQL["remembered"]) if scalar(tx, SQL["has_state"]) else ()
    return {Relation(row.schema_name, row.table_name): frozenset(row.columns) for row in rows}


def _list_read_by(sensitive: Sensitive, sql: str) -> set[str]:
    """The sensitive names of the tables that some SQL mentions."""
    mentioned = pick_mentioned({table.name for table in sensitive}, sql)
    return {name for table, names in sensitive.items() if table.name in mentioned for name in names}


def _find_revealing_functions(tx: Tx, sensitive: Sensitive) -> set[str]:
    """The users' functions that mention a sensitive column, select `*` from its table, or call one that does."""
    definitions = tx.execute(SQL["functions"]).fetchall()
    found = {name for name, text in definitions if ALL_COLUMNS.search(text) and _list_read_by(sensitive, text)}
    wanted = found.union(*sensitive.values())
    while wanted := {name for name, text in definitions if pick_mentioned(wanted, text)} - found:
        found |= wanted
    return found


def _search(ctx: Context, read: Read, contracts: list[Contract], invalid: list[Path], *, guess: bool) -> Sensitive:
    declared = _list_classifications(contracts)
    if not declared and not invalid and not ctx.settings.dbt:
        return {}
    remembered: Sensitive = {}
    if invalid:
        with ctx.warehouse.read() as tx:
            remembered = read_remembered(tx)
    with read() as tx:
        if guesses := [each for path in invalid if guess for each in guess_classifications(path)]:
            tables = fetch(tx, Relation, SQL["named"], {"names": [name for name, _ in guesses]})
            declared = declared + [(table, each) for table in tables for name, each in guesses if name == table.name]
        has_state = scalar(tx, SQL["has_state"])
        covered = list(list_covered_tables(tx, ctx.root)) if has_state else []
        named = {name: _classify_named(name, contracts, invalid if guess else []) for name in {n for _, n in covered}}
        declared += [(table, each) for table, name in covered for each in named[name]]
        declared += _list_dbt_classifications(tx) if has_state else []
        return _Search(tx, declared, guess).spread(remembered, has_state=has_state)


def _list_dbt_classifications(tx: Tx) -> Declared:
    return [
        (Relation(schema, name), Classification(frozenset(marked["sensitive"]), frozenset(marked["known"])))
        for schema, name, marked in tx.execute(SQL["dbt_classified"])
    ]


def _classify_named(reference: str, contracts: Sequence[Contract], invalid: Sequence[Path]) -> list[Classification]:
    """What the `contract` or `contract#object` of a source classifies, or seems to if its file is not valid."""
    name, _, wanted = reference.partition("#")
    matches = [each for each in contracts if each.id == name]
    matches = matches or [each for each in contracts if name in (each.name, *files.file_names(each.path))]
    objects = [each for contract in matches for each in contract.objects if wanted in ("", each.name)]
    unread = [path for path in invalid if not matches and (name in files.file_names(path) or seems_named(path, name))]
    guessed = {each for path in unread for _, each in guess_classifications(path) if each.sensitive}
    return [*(Classification.of(each.element) for each in objects if each.sensitive), *guessed]


def _read_contracts(ctx: Context, also: Sequence[Contract]) -> tuple[list[Contract], list[Path]]:
    """Return these contracts with the project's, and the files that are not valid."""
    contracts = list(also)
    invalid = []
    for path in yaml_files(ctx.root / files.FOLDER):
        contract = _read_file(ctx, path)
        contracts += [contract] if contract else []
        if not contract or contract.problem:  # then its tables may be in another schema than it seems
            invalid.append(path)
    return contracts, invalid


def _read_file(ctx: Context, path: Path) -> Contract | None:
    """Read a contract, or return None. Each contract's run asks about all the others, so a job parses each once."""
    parsed = _parsed.setdefault(ctx.warehouse, {})
    with suppress(DqopsError, OSError):
        if (key := (path, path.read_bytes())) not in parsed:
            parsed[key] = files.read_contract(path, ctx)
        return parsed[key]
    return None


def _list_classifications(contracts: Sequence[Contract]) -> Declared:
    """A table that is classified on another engine may have been loaded into the warehouse's default schema."""
    return [
        (Relation(schema, each.relation.name).folded, Classification.of(each.element))
        for contract in contracts
        for each in contract.objects
        if each.sensitive
        for schema in (each.relation.schema, *(["public"] if contract.other_engine else ()))
    ]


class _Search:
    """Follows sensitive columns from relation to relation, with a few statements for each step."""

    def __init__(self, tx: Tx, declared: Declared, guess: bool) -> None:
        self.tx = tx
        self.guess = guess
        self.view_queries: dict[int, str | None] = {}
        self.declared: dict[Relation, list[Classification]] = defaultdict(list)
        for relation, classification in declared:
            self.declared[relation].append(classification)
        self.columns: dict[Relation, frozenset[str]] = defaultdict(frozenset)
        self.found: Sensitive = {}

    def spread(self, remembered: Sensitive, *, has_state: bool) -> Sensitive:
        self._describe(list(self.declared))
        classified = [
            (table, each.among(self.columns[table])) for table, stated in self.declared.items() for each in stated
        ]
        changed = self._add([*classified, *remembered.items()])
        versions: set[Relation] = set()
        while changed:
            links = self._read_links("links", changed)
            if has_state:
                # What a version learnt from another is not handed back, or each would be compared with all the rest.
                links += self._read_links("marts", changed) + self._read_links("versions", changed - versions)
                links += self._read_links("dbt", changed)
            self._describe([Relation(*end) for link in links for end in (link.source, link.reader)])
            learnt = self._add([pair for link in links if link.query or link.view for pair in self._follow(link)])
            copies = self._add([pair for link in links if not (link.query or link.view) for pair in self._follow(link)])
            changed, versions = learnt | copies, copies - learnt
            changed = changed or self._add(list(self._follow_calls(has_state=has_state)))
        return self.found

    def _follow_calls(self, *, has_state: bool) -> Iterator[tuple[Relation, Collection[str]]]:
        """Yield the columns that functions make from sensitive ones. The catalog does not say what a function reads."""
        if not (functions := _find_revealing_functions(self.tx, self.found)):
            return
        from dqops.sql.column_flow import trace_columns

        views = self.tx.execute(SQL["calling_views"], {"functions": list(functions)}).fetchall()
        callers = [(Relation(schema, name), self._read_view(view)) for schema, name, view in views]
        built = self.tx.execute(SQL["built_by_queries"]) if has_state else ()
        callers += [(Relation(*table), query) for *table, query in built if pick_mentioned(functions, query)]
        self._describe([caller for caller, _ in callers])
        for caller, query in callers:
            if query:
                yield caller, [name for name in self.columns[caller] if trace_columns(query).calls(name, functions)]
            elif self.guess:
                yield caller, self.columns[caller]

    def _follow(self, link: Link) -> Iterator[tuple[Relation, Collection[str]]]:
        source, reader = Relation(*link.source), Relation(*link.reader)
        upstream, downstream = self.found.get(source, frozenset()), self.found.get(reader, frozenset())
        if not (link.query or link.view):
            if upstream:
                yield reader, self._as_classification(source).among(self.columns[reader])
            return
        query = link.query or (link.view and self._read_view(link.view))
        if not query:  # any of its columns may be sensitive
            yield reader, self.columns[reader] if upstream and self.guess else ()
            return
        from dqops.sql.column_flow import ANY, trace_columns

        flow = trace_columns(query)
        yield reader, [name for name in self.columns[reader] if flow.reveals(name, {source.name: upstream})]
        origins = (origin for name in downstream for origin in flow.origins(name))
        copied = {origin.column for origin in origins if origin.is_copy and origin.table in (ANY, source.name)}
        yield source, copied & self.columns[source]

    def _as_classification(self, relation: Relation) -> Classification:
        """What is known of a table, to be applied to another of its versions. The table may have been dropped."""
        columns, names = self.columns[relation], self.found[relation]
        stated = self.declared.get(relation, [])
        known = columns.union(*(each.known for each in stated))
        return Classification(names.union(*(each.sensitive for each in stated)), known)

    def _add(self, pairs: Sequence[tuple[Relation, Collection[str]]]) -> set[Relation]:
        """Add sensitive columns, and return the relations that gained any."""
        changed = set()
        for relation, names in pairs:
            if not (known := self.found.get(relation, frozenset())).issuperset(names):
                self.found[relation] = known.union(names)
                changed.add(relation)
        return changed

    def _read_links(self, statement: str, relations: Collection[Relation]) -> list[Link]:
        return fetch(self.tx, Link, SQL[statement], {"relations": jsonb(list(relations))})

    def _read_view(self, view: int) -> str | None:
        if view not in self.view_queries:
            self.view_queries[view] = read_view_query(self.tx, view)
        return self.view_queries[view]

    def _describe(self, relations: Sequence[Relation]) -> None:
        if wanted := set(relations) - self.columns.keys():
            for row in self.tx.execute(SQL["columns"], {"relations": jsonb(list(wanted))}):
                self.columns[Relation(row.schema, row.name)] |= {name.lower() for name in row.column_names}
