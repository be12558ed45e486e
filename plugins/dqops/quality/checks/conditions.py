"""Write the SQL condition that is true on a failing row, for each rule about a single value."""

from collections.abc import Iterator

from dqops.messages.errors import refusal
from dqops.quality.checks import rules, text_dates, values
from dqops.quality.checks.pattern_sql import match_sql
from dqops.sql import types
from dqops.sql.catalog import Column
from dqops.sql.names import any_of, literal


def failing_sql(rule: rules.ValueRule, column: Column) -> str:
    match rule:
        case rules.Missing():
            return any_of(_missing(rule, column))
        case rules.Invalid():
            return any_of(_invalid(rule, column))
        case rules.OutOfRange():
            return any_of(_out_of_range(rule, text_dates.parse_column(column, rule.format)))
        case rules.WrongDateFormat():
            return _wrong_date_format(rule, column)
        case rules.WrongLength():
            return any_of(_wrong_length(rule, column))
        case rules.NotMultiple():
            return _not_multiple(rule, column)
        case rules.WrongItems():
            return _wrong_items(rule, column)
        case rules.WrongKeys():
            return _wrong_keys(rule, column)
        case rules.Expired():
            return _expired(rule, text_dates.parse_column(column, rule.format))


def is_null(column: Column) -> str:
    # IS NULL is also true of a composite value whose fields are all NULL.
    return f"{column.sql} is not distinct from null" if column.base == "record" else f"{column.sql} is null"


def _missing(rule: rules.Missing, column: Column) -> Iterator[str]:
    yield is_null(column)
    if is_marker := values.membership_sql(column, rule.markers):
        yield is_marker


def _invalid(rule: rules.Invalid, column: Column) -> Iterator[str]:
    if rule.values is not None:
        yield f"not ({values.membership_sql(column, rule.values) or is_null(column)})"
    if rule.pattern is not None:
        yield f"not ({match_sql(column, rule.pattern)})"


def _out_of_range(rule: rules.OutOfRange, column: Column) -> Iterator[str]:
    limits = {"<": rule.minimum, "<=": rule.exclusive_minimum, ">": rule.maximum, ">=": rule.exclusive_maximum}
    for sign, limit in limits.items():
        if limit is not None:
            yield f"{column.sql} {sign} {values.bound_sql(column, limit, rule.zone)}"
    has_ceiling = rule.maximum is not None or rule.exclusive_maximum is not None
    if column.base in types.NUMBER - types.INTEGER and not has_ceiling:  # PostgreSQL sorts NaN above every number
        yield f"{column.sql} = 'NaN'"


def _wrong_date_format(rule: rules.WrongDateFormat, column: Column) -> str:
    if not text_dates.is_written_out(column):
        raise refusal("checks.not_text", column=column.name, type=column.declared)
    return f"{column.sql} is not null and {text_dates.parse_column(column, rule.format).sql} is null"


def _wrong_length(rule: rules.WrongLength, column: Column) -> Iterator[str]:
    subject = column.sql if column.base in types.TEXT | {"bytea"} else f"{column.sql}::text"
    if rule.minimum is not None:
        yield f"length({subject}) < {rule.minimum:d}"
    if rule.maximum is not None:  # bytes are counted at once; characters only when there are too many bytes
        yield f"(octet_length({subject}) > {rule.maximum:d} and length({subject}) > {rule.maximum:d})"


def _not_multiple(rule: rules.NotMultiple, column: Column) -> str:
    if column.base not in types.NUMBER:
        raise values.refuse_type(column)
    # A float's cast to numeric rounds to 15 digits; its text is the decimal that was stored.
    number = f"{column.sql}::text::numeric" if column.base in types.FLOAT else column.sql
    return f"mod({number}, {literal(rule.factor)}::numeric) <> 0"


def _expired(rule: rules.Expired, column: Column) -> str:
    cutoff = f"((now() at time zone 'UTC' - interval {literal(rule.age)}) at time zone 'UTC')"
    return f"{values.instant_sql(column, column.sql, rule.zone)} < {cutoff}"


def _wrong_items(rule: rules.WrongItems, column: Column) -> str:
    if column.base not in ("array", "json", "jsonb"):
        raise values.refuse_type(column)
    document = f"to_jsonb({column.sql})"
    size = f"jsonb_array_length({document})"
    tests = list(_count_out_of_range(size, rule.minimum, rule.maximum))
    if rule.unique:
        tests.append(f"{size} > (select count(distinct _dq_item) from jsonb_array_elements({document}) as _dq_item)")
    return _guard_json_type(document, "array", any_of(tests))


def _wrong_keys(rule: rules.WrongKeys, column: Column) -> str:
    if column.base not in ("json", "jsonb", "record", "hstore"):
        raise values.refuse_type(column)
    document = f"to_jsonb({column.sql})"
    size = f"(select count(*) from jsonb_object_keys({document}))"
    tests = list(_count_out_of_range(size, rule.minimum, rule.maximum))
    tests += [f"not jsonb_exists({document}, {literal(key)})" for key in rule.required]
    return _guard_json_type(document, "object", any_of(tests))


def _count_out_of_range(count: str, minimum: int | None, maximum: int | None) -> Iterator[str]:
    if minimum is not None:
        yield f"{count} < {minimum:d}"
    if maximum is not None:
        yield f"{count} > {maximum:d}"


def _guard_json_type(document: str, shape: str, condition: str) -> str:
    """Apply `condition` only to JSON of this type. Other JSON fails, without reaching functions that would raise."""
    kind = f"jsonb_typeof({document})"
    return f"case when {kind} = '{shape}' then {condition} else {kind} <> 'null' end"
