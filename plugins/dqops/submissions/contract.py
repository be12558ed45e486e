"""Read a submission type from an ODCS contract, in which each object is a file, and each property a field."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dqops.core.name_matching import header_key
from dqops.files.reader.names import column_names
from dqops.files.reader.options import Options, TypeName
from dqops.files.reader.values import ColumnType
from dqops.messages import message
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check
from dqops.quality.contracts.files import read_contract
from dqops.quality.contracts.flags import column_name, date_format_of, schema_check, zone_of
from dqops.quality.contracts.model import Contract, ContractObject
from dqops.quality.contracts.odcs import Element, get_custom
from dqops.quality.contracts.translate import postgres_server, translate
from dqops.settings.yaml_file import FileError
from dqops.submissions.definition import CROSS, FLEX, ROW_NUMBER, Field, FileType, SubmissionRule, SubmissionType
from dqops.submissions.rule_inputs import find_mentions

_FILE_NAME = re.compile(r"\w[\w .-]{0,49}")
MAX_COUNT = 10_000  # for headerRow, zeroPad and maxLength, where more is a mistake
_SAME_NAMES: tuple[TypeName, ...] = ("integer", "number", "boolean", "date", "time", "timestamp")
_LOGICAL_TYPES: dict[str, TypeName] = {"string": "text", **{name: name for name in _SAME_NAMES}}
_DATE_TYPES = ("date", "timestamp", "time")
_PHYSICAL_TYPES = {
    "(small|big)?int(eger|[248])?": "integer",
    "numeric|decimal|real|double|float[48]?": "number",
    "bool(ean)?": "boolean",
    "date": "date",
    "timestamp(tz)?|datetime": "timestamp",
    "time": "time",
}


def as_type(contract: Contract, environment: str | None = None) -> SubmissionType:
    """Read a contract as a submission type. Raises a `FileError` that names the file and the cause."""
    # The files are checked wherever they are bound for, so a submission needs no postgres server.
    if contract.problem and contract.problem.key != "no_postgres_server":
        raise FileError(message("contracts.not_run", file=str(contract.path), problem=contract.problem))
    try:
        return submission_type(contract.document, environment)
    except ValueError as error:
        raise FileError(f"{contract.path}: {error}") from None


def lint(path: Path) -> list[str]:
    from dqops.quality.contracts import lint as contracts  # it imports the SQL parser

    try:
        as_type(replace(read_contract(path), problem=None))  # variables have their values only where it runs
    except FileError as error:
        return list(error.problems)
    return contracts.lint(path)


def submission_type(document: Element, environment: str | None = None) -> SubmissionType:
    contract = translate(_with_staged_columns(document), Path(), environment=environment)
    names = [file.name for file in contract.objects]
    usable_names = {name.lower() for name in names} - {CROSS}
    if not names or len(usable_names) < len(names):
        raise ValueError(f"a submission needs one or more objects, named differently and none of them {CROSS}")
    schema = (postgres_server(document, environment) or {}).get("schema", "public")
    files = {file.name: _read_file_type(document, file) for file in contract.objects}
    all_rules = (_build_rule(contract, file, check) for file in contract.objects for check in _list_checks(file))
    needs_clean_files = _read_choice([document], "crossFileGate", (True, False)) is not False
    return SubmissionType(contract.id, schema, files, tuple(all_rules), needs_clean_files, document)


def _with_staged_columns(document: Element) -> Element:
    """Name each property's staging column: in lower case, as SQL folds it, unless the contract's SQL quotes it."""
    text = json.dumps(document, ensure_ascii=False)

    def add_columns(properties: Sequence[Element]) -> list[Element]:
        written = map(column_name, properties)
        folded = [name if f'\\"{name}\\"' in text else name.encode().lower().decode() for name in written]
        columns = column_names([ROW_NUMBER, FLEX, *folded])[2:]
        return [
            {**prop, "physicalName": column, "written": column_name(prop)}
            for prop, column in zip(properties, columns, strict=True)
        ]

    objects = [{**file, "properties": add_columns(file.get("properties", ()))} for file in document.get("schema", ())]
    return {**document, "schema": objects}


def _read_file_type(document: Element, declared: ContractObject) -> FileType:
    element, places = declared.element, [declared.element, document]
    if not _FILE_NAME.fullmatch(declared.name):
        raise ValueError(f"object {declared.name}: the name must do as a file's name, in at most 50 characters")
    if declared.row_filter or not element["properties"]:
        raise ValueError(f"object {declared.name}: a file needs properties, and takes no rowFilter")
    fields = tuple(_read_field(prop, places, declared.sensitive) for prop in element["properties"])
    uses = Counter(key for field in fields for key in set(map(header_key, field.spellings)))
    if ambiguous := [field.name for field in fields if any(uses[header_key(name)] > 1 for name in field.spellings)]:
        raise ValueError(f"object {declared.name}: a header could not tell apart {', '.join(ambiguous)}")
    by_name = {name: field for field in fields for name in (field.column, field.name)}
    key = _as_strings(get_custom(element, "uniqueId")) or declared.key
    if unknown := [name for name in key if name not in by_name]:
        raise ValueError(f"object {declared.name}: uniqueId names no property {unknown[0]}")
    options = Options(
        encoding=_read_text(places, "encoding"),
        separator=_read_choice(places, "separator", (",", ";", "|", "\t", "^", "~", ":")),
        sheet=_read_text(places, "sheet"),
        header_row=_read_count(element, "headerRow"),
        expected=tuple(name for field in fields for name in field.spellings),
        header_rows=0 if _read_choice([element], "headerRows", (0, 1)) == 0 else 1,
        totals=_read_choice(places, "totals", ("keep", "drop")),
        quotes=_read_choice(places, "quotes", ("double", "backslash", "none")),
    )
    return FileType(declared.name, declared.relation, fields, tuple(by_name[name] for name in key), options)


def _read_field(prop: Element, places: Sequence[Element], sensitive: frozenset[str]) -> Field:
    kind, column = _read_type_name(prop), column_name(prop)
    date_format = date_format_of(prop) if kind in _DATE_TYPES else None
    if kind == "date" and date_format and date_format.has_clock:  # ODCS 3.0 has one type for dates and times
        kind = "timestamp" if date_format.has_date else "time"
    if kind in ("date", "timestamp"):
        spelling = _read_choice([prop, *places], "dateOrder", ("dmy", "mdy")) or _date_order_of_format(prop)
    else:
        spelling = _read_choice([prop, *places], "decimal", (".", ",")) if kind in ("integer", "number") else None
    pad = _read_count(prop, "zeroPad") or 0
    if pad and kind != "text":
        raise ValueError(f"property {prop['name']}: zeroPad needs logicalType string")
    spellings = dict.fromkeys([prop["name"], prop["written"], *_as_strings(get_custom(prop, "aliases"))])
    column_type, zone = ColumnType(kind, spelling), zone_of(prop)
    return Field(prop["name"], column, tuple(spellings), column_type, pad, zone, column in sensitive, date_format)


def _read_type_name(prop: Element) -> TypeName:
    physical = re.split(r"[ (]", prop.get("physicalType", "").lower())[0]
    implied = next((name for pattern, name in _PHYSICAL_TYPES.items() if re.fullmatch(pattern, physical)), "string")
    logical = prop.get("logicalType", implied)
    if logical not in _LOGICAL_TYPES:
        raise ValueError(f"property {prop['name']}: a cell cannot hold logicalType {logical}")
    return "timestamp" if (logical, implied) == ("date", "timestamp") else _LOGICAL_TYPES[logical]  # as in ODCS 3.0


def _date_order_of_format(prop: Element) -> str | None:
    """The order that a format starts with. It serves when the rest of the format cannot be run."""
    return {"d": "dmy", "m": "mdy"}.get(prop.get("logicalTypeOptions", {}).get("format", "")[:1].lower())


def _list_checks(declared: ContractObject) -> Iterator[Check]:
    """Yield a file's checks, without those that matching the header and parsing the values cover."""
    columns = tuple(map(column_name, declared.element["properties"]))
    dates = {column_name(prop) for prop in declared.element["properties"] if _read_type_name(prop) in _DATE_TYPES}
    for check in declared.checks:
        if isinstance(check.rule, rules.WrongDateFormat) and check.rule.column in dates:
            continue
        if check.rule == rules.Duplicates(()):  # compare the fields only: the row number makes every row unique
            yield replace(check, rule=rules.Duplicates(columns))
        elif not isinstance(check.rule, rules.Absent | rules.WrongType):
            yield check
    for prop, column in zip(declared.element["properties"], columns, strict=True):
        if longest := _read_count(prop, "maxLength"):  # a custom property, since ODCS has maxLength only for text
            yield schema_check("length", rules.WrongLength(column, maximum=longest))


def _build_rule(contract: Contract, own: ContractObject, check: Check) -> SubmissionRule:
    mentions = find_mentions(check.rule, own, contract.objects)
    reads = tuple(file.name for file in contract.objects if file is own or file.name in mentions.files.values())
    return SubmissionRule(own.name, check, reads, mentions)


def _as_strings(value: Any) -> list[str]:
    return [] if value is None else [str(item) for item in (value if isinstance(value, list) else [value])]


def _read_text(places: Sequence[Element], name: str) -> str | None:
    return next((str(value) for place in places if (value := get_custom(place, name)) is not None), None)


def _read_choice(places: Sequence[Element], name: str, choices: Sequence[Any]) -> Any:
    """Read a custom property from the first of `places` that has it, and require it to be one of `choices`."""
    value = next((value for place in places if (value := get_custom(place, name)) is not None), None)
    if value is not None and value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(json.dumps, choices))}, not {value}")
    return value


def _read_count(element: Element, name: str) -> int | None:
    value = get_custom(element, name)
    if value is not None and (type(value) is not int or value < 1 or value > MAX_COUNT):
        raise ValueError(f"{element['name']}: {name} must be a whole number from 1 to {MAX_COUNT}, not {value}")
    return value
