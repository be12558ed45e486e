"""Write the SQL condition that is true on a failing row, for each rule about a single value, on any engine."""

from collections.abc import Iterator

from dqops.messages.errors import refusal
from dqops.quality.checks import rules, text_dates, values
from dqops.quality.checks.writer import Writer
from dqops.sql import types
from dqops.sql.catalog import Column
from dqops.sql.names import any_of

_NEED_THE_TYPE = rules.OutOfRange | rules.NotMultiple | rules.Expired | rules.WrongItems | rules.WrongKeys


def failing_sql(rule: rules.ValueRule, column: Column, writer: Writer) -> str:
    """In a file of text, a value that does not fit its type is not missing, and meets no bound."""
    failing = _write_condition(rule, column, writer)
    return f"{column.unreadable} or {failing}" if column.unreadable and isinstance(rule, _NEED_THE_TYPE) else failing


def _write_condition(rule: rules.ValueRule, column: Column, writer: Writer) -> str:
    match rule:
        case rules.Missing():
            return any_of(_missing(rule, column, writer))
        case rules.Invalid():
            return any_of(_invalid(rule, column, writer))
        case rules.OutOfRange():
            return any_of(_out_of_range(rule, writer.parse_dates(column, rule.format), writer))
        case rules.WrongDateFormat():
            return _wrong_date_format(rule, column, writer)
        case rules.WrongLength():
            return any_of(_wrong_length(rule, column, writer))
        case rules.NotMultiple():
            return _not_multiple(rule, column, writer)
        case rules.WrongItems():
            return _wrong_items(rule, column, writer)
        case rules.WrongKeys():
            return _wrong_keys(rule, column, writer)
        case rules.Expired():
            return writer.is_expired(rule, writer.parse_dates(column, rule.format))


def _missing(rule: rules.Missing, column: Column, writer: Writer) -> Iterator[str]:
    yield writer.is_null(column)
    if is_marker := writer.is_among(column, rule.markers):
        yield is_marker


def _invalid(rule: rules.Invalid, column: Column, writer: Writer) -> Iterator[str]:
    if rule.values is not None:
        yield f"not ({writer.is_among(column, rule.values) or writer.is_null(column)})"
    if rule.pattern is not None:
        yield f"not ({writer.matches(column, rule.pattern)})"


def _out_of_range(rule: rules.OutOfRange, column: Column, writer: Writer) -> Iterator[str]:
    limits = {"<": rule.minimum, "<=": rule.exclusive_minimum, ">": rule.maximum, ">=": rule.exclusive_maximum}
    for sign, limit in limits.items():
        if limit is not None:
            yield writer.compare(column, sign, limit, rule.zone)
    has_ceiling = rule.maximum is not None or rule.exclusive_maximum is not None
    if not (has_ceiling and writer.sorts_nan_last) and (is_nan := writer.is_nan(column)):
        yield is_nan


def _wrong_date_format(rule: rules.WrongDateFormat, column: Column, writer: Writer) -> str:
    if column.unreadable and column.base in types.MOMENT | types.CLOCK:  # a file's text was read in this format
        return column.unreadable
    if not text_dates.is_written_out(column):
        raise refusal("checks.not_text", column=column.name, type=column.declared)
    return f"{column.sql} is not null and {writer.parse_dates(column, rule.format).sql} is null"


def _wrong_length(rule: rules.WrongLength, column: Column, writer: Writer) -> Iterator[str]:
    if rule.minimum is not None:
        yield writer.is_shorter(column, rule.minimum)
    if rule.maximum is not None:
        yield writer.is_longer(column, rule.maximum)


def _not_multiple(rule: rules.NotMultiple, column: Column, writer: Writer) -> str:
    if column.base not in types.NUMBER:
        raise values.refuse_type(column)
    return writer.has_remainder(column, rule.factor)


def _wrong_items(rule: rules.WrongItems, column: Column, writer: Writer) -> str:
    if column.base not in ("array", "json", "jsonb"):
        raise values.refuse_type(column)
    size = writer.count_items(column)
    tests = list(_count_out_of_range(size, rule.minimum, rule.maximum))
    if rule.unique:
        tests.append(f"{size} > {writer.count_items(column, distinct=True)}")
    return writer.when_shaped(column, "array", any_of(tests))


def _wrong_keys(rule: rules.WrongKeys, column: Column, writer: Writer) -> str:
    if column.base not in ("json", "jsonb", "record", "hstore"):
        raise values.refuse_type(column)
    tests = list(_count_out_of_range(writer.count_keys(column), rule.minimum, rule.maximum))
    tests += [f"not {writer.has_json_key(column, key)}" for key in rule.required]
    return writer.when_shaped(column, "object", any_of(tests))


def _count_out_of_range(count: str, minimum: int | None, maximum: int | None) -> Iterator[str]:
    if minimum is not None:
        yield f"{count} < {minimum:d}"
    if maximum is not None:
        yield f"{count} > {maximum:d}"
