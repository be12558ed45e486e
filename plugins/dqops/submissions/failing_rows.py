"""Steps 2 to 4 on the staged rows: the check engine judges each rule, and its failing rows stream to the reports."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import polars as pl
import psycopg
from psycopg.rows import tuple_row

from dqops.core.database import Tx, reason_of, set_local
from dqops.messages import message
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check, Result, Suite
from dqops.quality.checks.postgres import PostgresExecutor
from dqops.settings.submissions import Submissions
from dqops.sql.names import Relation, identifier
from dqops.submissions import error_text, staging
from dqops.submissions.definition import FLEX, ROW_NUMBER, Field, FileType, SubmissionRule, SubmissionType
from dqops.submissions.jobs import Count, NotRun
from dqops.submissions.reports import Reports, named

_CHUNK_BYTES = 4 * 2**20
_EXTRAS = {"expected_value": "expected", "difference": "difference"}
_IN_ORDER = {"work_mem": "64MB", "parallel_tuple_cost": "0"}


@dataclass(frozen=True)
class Unevaluated:
    broken: tuple[NotRun, ...]
    skipped: tuple[NotRun, ...]


@dataclass(frozen=True)
class Judge:
    tx: Tx
    kind: SubmissionType
    settings: Submissions
    reports: Reports

    def apply(self, tables: Mapping[str, str]) -> Unevaluated:
        """Run the rules that read exactly these files, each given with its staging table."""
        asked = self.kind.rules_reading(list(tables))
        refused = tuple(NotRun(rule.check.id, rule.mentions.fault) for rule in asked if rule.mentions.fault)
        due = [rule for rule in asked if not rule.mentions.fault]
        with staging.under_their_names(self.tx, tables, due, self.kind.schema) as schema:
            objects = {name: Relation(schema, name) for name in tables}
            by_file = {name: own for name in tables if (own := [rule for rule in due if rule.file == name])}
            suites = [self._suite(name, own, objects) for name, own in by_file.items()]
            executor = PostgresExecutor(
                self._read, samples=0, connections=1, timeout_seconds=self.settings.timeout_seconds
            )
            results = [
                self._report(rule, result, objects[rule.file]) if result.status == "fail" else result
                for own, found in zip(by_file.values(), executor.run(suites), strict=True)
                for rule, result in zip(own, found, strict=True)
            ]
        return Unevaluated(refused + _with_status(results, "error"), _with_status(results, "skipped"))

    @contextmanager
    def _read(self, **settings: str) -> Iterator[Tx]:
        """What `Warehouse.read` gives, but inside the transaction that can see the staged rows."""
        with self.tx.transaction(force_rollback=True):
            limit = f"{self.settings.timeout_seconds}s"
            set_local(self.tx, **{"transaction_read_only": "on", "statement_timeout": limit} | settings)
            yield self.tx

    def _suite(self, name: str, own: Sequence[SubmissionRule], objects: Mapping[str, Relation]) -> Suite:
        fields = (field for file in objects for field in self.kind.files[file].fields)
        sensitive = frozenset(field.column for field in fields if field.sensitive)
        checks = tuple(_on_staged(rule, objects) for rule in own)
        return Suite(objects[name], checks, sensitive=sensitive, objects=objects)

    def _report(self, rule: SubmissionRule, result: Result, relation: Relation) -> Result:
        """Returns the result, or an error in its place if the failing rows cannot be had."""
        check, file = result.check, self.kind.files[rule.file]
        count = Count(
            error_text.label(check), error_text.severity(check, self.settings.length), "", error_text.said(result)
        )
        if not (result.failed_rows and result.query):
            value = None if result.value is None else f"{result.value:f}"
            count = replace(count, field=_field_names(rule, file, rule.mentions.columns))
            self.reports.add_one(count, value=value, expected=str(check.threshold).removeprefix("= "))
            return result
        try:
            with self._read(**_IN_ORDER) as tx:
                self._report_rows(tx, rule, count, result.query, relation)
        except psycopg.Error as error:
            return Result(check, "error", message=message("checks.database_error", reason=reason_of(error)))
        return result

    def _report_rows(self, tx: Tx, rule: SubmissionRule, count: Count, query: str, relation: Relation) -> None:
        file, cells = self.kind.files[rule.file], self.reports.cells
        if isinstance(rule.check.rule, rules.FailingRows):
            selection = _of_own_query(tx, rule, file, query, relation)
        else:
            selection = _of_whole_rows(rule, file, query)
        values = [
            (_field_name(file, name), cells.value(self._field(rule, name), pl.col(f"value{place}")))
            for place, name in enumerate(selection.shown)
        ]
        expected = error_text.expected(rule.check)
        columns = {
            "key": cells.key(file.key, (pl.col(f"key{place}") for place in range(len(file.key)))),
            "value": values[0][1] if len(values) == 1 else named(values),
            **({"expected": pl.lit(expected.text(self.reports.language))} if expected else {}),
        }
        count = replace(count, field=_field_names(rule, file, selection.shown))
        for rows in _streamed(tx, selection):
            self.reports.add(count, rows.with_columns(**columns))

    def _field(self, rule: SubmissionRule, column: str) -> Field | None:
        """The field that a column of this name holds, in any of the files that the rule reads."""
        fields = filter(None, (self.kind.files[name].field(column) for name in rule.reads))
        return max(fields, key=lambda field: field.sensitive, default=None)


@dataclass(frozen=True)
class Selection:
    """How to fetch a rule's findings. `columns` are SQL over `source`, by their names in the frames."""

    source: str
    columns: dict[str, str]
    shown: Sequence[str]
    order: str


def _of_whole_rows(rule: SubmissionRule, file: FileType, query: str) -> Selection:
    shown = [field.column for field in map(file.field, rule.mentions.columns) if field]
    columns = _of_staged_row(file) | _values([f"staged.{identifier(name)}" for name in shown])
    return Selection(f"({query}) as staged", columns, shown, f"staged.{ROW_NUMBER}")


def _of_own_query(tx: Tx, rule: SubmissionRule, file: FileType, query: str, relation: Relation) -> Selection:
    """A user's query shows the columns that it returns or, if it returns none, the fields that it names."""
    nothing = tx.cursor(row_factory=tuple_row).execute(f"select * from ({query}) as found limit 0", binary=True)
    names = [column.name for column in nothing.description or ()]
    places = [f"c{place}" for place in range(len(names))]
    outputs: dict[str, str] = {}
    for name, place in zip(names, places, strict=True):
        outputs.setdefault(name, f"found.{place}")
    row = f"{outputs.get(ROW_NUMBER, 'null')}::bigint"
    shown = {name: output for name, output in outputs.items() if name not in (ROW_NUMBER, FLEX, *_EXTRAS)}
    if not shown and ROW_NUMBER in outputs:
        shown = {name: f"staged.{identifier(name)}" for name in rule.mentions.columns}
    extras = {column: outputs[name] for name, column in _EXTRAS.items() if name in outputs}
    found = f"({query}) as found ({', '.join(places)})" if places else f"({query}) as found"
    staged = f"{identifier(relation.schema)}.{identifier(relation.name)} as staged"
    return Selection(
        f"{found} left join {staged} on staged.{ROW_NUMBER} = {row}",
        _of_staged_row(file) | _values(list(shown.values())) | extras | {"row": row},
        list(shown),
        ", ".join([row, *(f'found.{place}::text collate "C"' for place in places)]),
    )


def _of_staged_row(file: FileType) -> dict[str, str]:
    key = {f"key{place}": f"staged.{identifier(field.column)}" for place, field in enumerate(file.key)}
    return {"row": f"staged.{ROW_NUMBER}", "flex": f"staged.{FLEX}", **key}


def _values(columns: Sequence[str]) -> dict[str, str]:
    return {f"value{place}": column for place, column in enumerate(columns)}


def _streamed(tx: Tx, selection: Selection) -> Iterator[pl.DataFrame]:
    """COPY takes the simple protocol, which is safe here: the engine has just run the query as a single statement."""
    columns = ", ".join(f"{column}::text" for column in selection.columns.values())
    statement = f"copy (select {columns} from {selection.source} order by {selection.order}) to stdout (format csv)"
    first_line = ",".join(selection.columns).encode() + b"\n"
    with tx.cursor().copy(statement) as copy:
        chunk = bytearray(first_line)
        for row in copy:
            chunk += row
            if len(chunk) > _CHUNK_BYTES:
                yield pl.read_csv(bytes(chunk), infer_schema=False)
                chunk = bytearray(first_line)
        yield pl.read_csv(bytes(chunk), infer_schema=False)


def _on_staged(rule: SubmissionRule, objects: Mapping[str, Relation]) -> Check:
    """A relationship to another object points at that file's staged rows, never at a table of the warehouse."""
    check = rule.check
    if isinstance(check.rule, rules.Orphans) and (parent := next(iter(rule.mentions.files), None)):
        return replace(check, rule=replace(check.rule, parent=objects[parent]))
    return check


def _field_name(file: FileType, column: str) -> str:
    return field.name if (field := file.field(column)) else column


def _field_names(rule: SubmissionRule, file: FileType, columns: Sequence[str]) -> str:
    """In the cross-file reports this also says which file the row is in."""
    names = ", ".join(_field_name(file, column) for column in columns)
    return f"{file.name}: {names}".removesuffix(": ") if len(rule.reads) > 1 else names


def _with_status(results: Sequence[Result], status: str) -> tuple[NotRun, ...]:
    return tuple(NotRun(each.check.id, each.message) for each in results if each.status == status and each.message)
