"""Run a submission's rules on its staged rows with the check engine, and stream the failing rows to the reports."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import polars as pl
import psycopg
from psycopg.rows import tuple_row

from dqops.core.database import Tx, reason_of, set_local
from dqops.messages import message
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check, Result, Suite
from dqops.quality.checks.postgres import PostgresExecutor
from dqops.quality.checks.samples import MASK, cell_sql
from dqops.settings.submissions import Submissions
from dqops.sql import types
from dqops.sql.names import Relation, identifier
from dqops.submissions import error_text, staging
from dqops.submissions.definition import FLEX, ROW_NUMBER, Field, FileType, SubmissionRule, SubmissionType
from dqops.submissions.jobs import Count, NotRun
from dqops.submissions.reports import Reports, join_cells

_CHUNK_BYTES = 4 * 2**20
_REPORT_COLUMNS = {"expected_value": "expected", "difference": "difference"}
_SORT_SETTINGS = {"work_mem": "64MB", "parallel_tuple_cost": "0"}


@dataclass(frozen=True)
class RuleRunner:
    tx: Tx
    kind: SubmissionType
    settings: Submissions
    reports: Reports

    def apply(self, tables: Mapping[str, str]) -> tuple[tuple[NotRun, ...], tuple[NotRun, ...]]:
        """Run the rules that read exactly these files (name to staging table). Return the broken and the skipped."""
        all_rules = self.kind.rules_reading(list(tables))
        refused = tuple(NotRun(rule.check.id, rule.mentions.fault) for rule in all_rules if rule.mentions.fault)
        runnable = [rule for rule in all_rules if not rule.mentions.fault]
        with staging.expose_as_views(self.tx, tables, runnable, self.kind.schema) as schema:
            objects = {name: Relation(schema, name) for name in tables}
            by_file = {name: [rule for rule in runnable if rule.file == name] for name in tables}
            suites = [self._build_suite(name, own, objects) for name, own in by_file.items() if own]
            timeout = self.settings.timeout_seconds
            executor = PostgresExecutor(self._read, samples=0, connections=1, timeout_seconds=timeout)
            results = [
                self._report(rule, result, objects[rule.file]) if result.status == "fail" else result
                for rule, result in zip(chain(*by_file.values()), chain(*executor.run(suites)), strict=True)
            ]
        return refused + _list_not_run(results, "error"), _list_not_run(results, "skipped")

    @contextmanager
    def _read(self, **settings: str) -> Iterator[Tx]:
        """Like `Warehouse.read`, but inside the job's transaction, which alone can see the staged rows."""
        with self.tx.transaction(force_rollback=True):
            limit = f"{self.settings.timeout_seconds}s"
            set_local(self.tx, **{"transaction_read_only": "on", "statement_timeout": limit} | settings)
            yield self.tx

    def _build_suite(self, name: str, own: Sequence[SubmissionRule], objects: Mapping[str, Relation]) -> Suite:
        fields = (field for file in objects for field in self.kind.files[file].fields)
        sensitive = frozenset(field.column for field in fields if field.sensitive)
        checks = tuple(_point_at_staged_parent(rule, objects) for rule in own)
        return Suite(objects[name], checks, sensitive=sensitive, objects=objects)

    def _report(self, rule: SubmissionRule, result: Result, relation: Relation) -> Result:
        """Write a failed rule's findings. Return its result, or an error if the failing rows cannot be fetched."""
        check, file = result.check, self.kind.files[rule.file]
        severity = error_text.rule_severity(check, self.settings.length)
        count = Count(error_text.rule_label(check), severity, "", error_text.explain_failure(result))
        if not (result.failed_rows and result.query):
            value = None if result.value is None else f"{result.value:f}"
            count = replace(count, field=_field_names(rule, file, rule.mentions.columns))
            if result.failed_rows is None and self._names_sensitive_field(rule):
                reason = count.message if check.description else message("submissions.rule_failed", label=check.id)
                value, count = MASK, replace(count, message=reason)
            self.reports.add_one(count, value=value, expected=str(check.threshold).removeprefix("= "))
            return result
        try:
            with self._read(**_SORT_SETTINGS) as tx:
                self._report_rows(tx, rule, count, result.query, relation)
        except psycopg.Error as error:
            return Result(check, "error", message=message("checks.database_error", reason=reason_of(error)))
        return result

    def _report_rows(self, tx: Tx, rule: SubmissionRule, count: Count, query: str, relation: Relation) -> None:
        file, reports = self.kind.files[rule.file], self.reports
        if isinstance(rule.check.rule, rules.FailingRows):
            selection = _select_query_rows(tx, rule, file, query, relation, partial(self._must_mask, rule))
        else:
            selection = _select_whole_rows(rule, file, query)
        values = [
            (_field_name(file, name), reports.format_cell(self._find_field(rule, name), pl.col(f"value{index}")))
            for index, name in enumerate(selection.shown)
        ]
        expected = error_text.describe_expected(rule.check)
        columns = {
            "key": reports.format_key(file.key, (pl.col(f"key{index}") for index in range(len(file.key)))),
            "value": values[0][1] if len(values) == 1 else join_cells(values),
            **({"expected": pl.lit(expected.text(reports.language))} if expected else {}),
        }
        count = replace(count, field=_field_names(rule, file, selection.shown))
        for rows in _stream_rows(tx, selection):
            reports.add(count, rows.with_columns(**columns))
            reports.invalid_rows.add(file.name, count, rows)

    def _masked_columns(self, rule: SubmissionRule) -> list[str]:
        fields = (field for name in rule.reads for field in self.kind.files[name].fields)
        return [field.column for field in fields if field.sensitive and self.reports.mask]

    def _names_sensitive_field(self, rule: SubmissionRule) -> bool:
        """Whether the rule's query may return a sensitive value under another name, or one worked out from it."""
        measure = rule.check.rule
        if not isinstance(measure, rules.Scalar | rules.FailingRows):
            return False
        named = {*re.findall(r"\w+", measure.query.lower()), *(column.lower() for column in rule.mentions.columns)}
        return any(named.issuperset(re.findall(r"\w+", column.lower())) for column in self._masked_columns(rule))

    def _must_mask(self, rule: SubmissionRule, output: psycopg.Column) -> bool:
        """Whether to mask a column of a user's query. Text that is no field may hold a whole row."""
        if self._names_sensitive_field(rule):
            return True
        is_number = output.type_code in {psycopg.postgres.types[name].oid for name in types.NUMBER}
        return bool(self._masked_columns(rule)) and not is_number and self._find_field(rule, output.name) is None

    def _find_field(self, rule: SubmissionRule, column: str) -> Field | None:
        """Find the field with this column name in the files that the rule reads. A sensitive one is preferred."""
        fields = filter(None, (self.kind.files[name].field(column) for name in rule.reads))
        return max(fields, key=lambda field: field.sensitive, default=None)


@dataclass(frozen=True)
class Selection:
    """The query that fetches a rule's findings. `columns` maps each name in the result to SQL over `source`."""

    source: str
    columns: dict[str, str]
    shown: Sequence[str]
    order: str


def _select_whole_rows(rule: SubmissionRule, file: FileType, query: str) -> Selection:
    shown = [field.column for field in map(file.field, rule.mentions.columns) if field]
    columns = _row_identity_columns(file) | _value_columns([f"staged.{identifier(name)}" for name in shown])
    return Selection(f"({query}) as staged", columns, shown, f"staged.{ROW_NUMBER}")


def _select_query_rows(
    tx: Tx,
    rule: SubmissionRule,
    file: FileType,
    query: str,
    relation: Relation,
    must_mask: Callable[[psycopg.Column], bool],
) -> Selection:
    """Select the findings of a user's query: the columns it returns or, if it returns none, the fields it names."""
    empty_result = tx.cursor(row_factory=tuple_row).execute(f"select * from ({query}) as found limit 0", binary=True)
    described = empty_result.description or []
    aliases = [f"c{index}" for index in range(len(described))]
    outputs: dict[str, str] = {}
    for column, alias in zip(described, aliases, strict=True):
        is_masked = column.name != ROW_NUMBER and must_mask(column)
        outputs.setdefault(column.name, cell_sql(f"found.{alias}", masked=True) if is_masked else f"found.{alias}")
    row = f"{outputs.get(ROW_NUMBER, 'null')}::bigint"
    shown = {name: output for name, output in outputs.items() if name not in (ROW_NUMBER, FLEX, *_REPORT_COLUMNS)}
    if not shown and ROW_NUMBER in outputs:
        shown = {name: f"staged.{identifier(name)}" for name in rule.mentions.columns}
    extras = {column: outputs[name] for name, column in _REPORT_COLUMNS.items() if name in outputs}
    found = f"({query}) as found ({', '.join(aliases)})" if aliases else f"({query}) as found"
    return Selection(
        f"{found} left join {relation.sql} as staged on staged.{ROW_NUMBER} = {row}",
        _row_identity_columns(file) | _value_columns(list(shown.values())) | extras | {"row": row},
        list(shown),
        ", ".join([row, *(f'found.{alias}::text collate "C"' for alias in aliases)]),
    )


def _row_identity_columns(file: FileType) -> dict[str, str]:
    key = {f"key{index}": f"staged.{identifier(field.column)}" for index, field in enumerate(file.key)}
    return {"row": f"staged.{ROW_NUMBER}", "flex": f"staged.{FLEX}", **key}


def _value_columns(columns: Sequence[str]) -> dict[str, str]:
    return {f"value{index}": column for index, column in enumerate(columns)}


def _stream_rows(tx: Tx, selection: Selection) -> Iterator[pl.DataFrame]:
    """Stream the findings with COPY. It allows several statements, but the engine has just run this query as one."""
    columns = ", ".join(f"({column})::text" for column in selection.columns.values())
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


def _point_at_staged_parent(rule: SubmissionRule, objects: Mapping[str, Relation]) -> Check:
    """Make a relationship to another object use that file's staged rows, and never a table of the warehouse."""
    check = rule.check
    if isinstance(check.rule, rules.Orphans) and (parent := next(iter(rule.mentions.files), None)):
        return replace(check, rule=replace(check.rule, parent=objects[parent]))
    return check


def _field_name(file: FileType, column: str) -> str:
    return field.name if (field := file.field(column)) else column


def _field_names(rule: SubmissionRule, file: FileType, columns: Sequence[str]) -> str:
    """The report's Field Name. For a cross-file rule it also says which file the row is in."""
    names = ", ".join(_field_name(file, column) for column in columns)
    return f"{file.name}: {names}".removesuffix(": ") if len(rule.reads) > 1 else names


def _list_not_run(results: Sequence[Result], status: str) -> tuple[NotRun, ...]:
    return tuple(NotRun(item.check.id, item.message) for item in results if item.status == status and item.message)
