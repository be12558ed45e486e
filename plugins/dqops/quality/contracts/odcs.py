"""Validate a contract file against the JSON schemas that the ODCS standard publishes."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import jsonschema_rs
import yaml

from dqops.quality.contracts import dialects
from dqops.settings.yaml_file import FileError, Place, YamlFile

Element = Mapping[str, Any]
"""A part of a valid ODCS document."""

SCHEMA_VERSIONS = {"v3.0": "v3.0.2", "v3.1": "v3.1.0", "v3.2": "v3.2.0"}
MAX_PROBLEMS = 20
MAX_PROBLEM_LENGTH = 300  # the validator's message may quote a whole object

_LISTS_OF_VALUES = ("validValues", "missingValues", "enum")


def validate_document(file: YamlFile, *, strict: bool = False) -> Element:
    """Return the valid document. Decimals and listed values stay as typed: in a text column, `1.10` is not `1.1`.

    Unless `strict`, it accepts the departures from the standard that have one clear meaning.
    """
    if not isinstance(file.data, dict):
        raise FileError(file.problem((), "a contract is a mapping with apiVersion, kind, id, version and schema"))
    declared = str(file.data.get("apiVersion"))[:4]
    if declared not in SCHEMA_VERSIONS:
        raise FileError(file.problem(["apiVersion"], "must be an ODCS version from v3.0.0 to v3.2.0"))
    # Published contracts often declare one version and use the next one's syntax.
    versions = [version for name, version in SCHEMA_VERSIONS.items() if name >= declared]
    forms = {version: file.data if strict else dialects.for_validation(file.data, version) for version in versions}
    try:
        if not any(_load_validator(version).is_valid(form) for version, form in forms.items()):
            fewest = min((list(_list_problems(version, form)) for version, form in forms.items()), key=len)
            raise FileError(*dict.fromkeys(file.problem(*problem) for problem in fewest[:MAX_PROBLEMS]))
    except ValueError as error:
        raise FileError(file.problem((), f"holds something that JSON cannot: {error}")) from None
    return dialects.with_current_flags(_restore_text(file.data, file.root, verbatim=False))


def rule_problems(rule: Element) -> list[str]:
    """List the reasons why a single quality rule is not valid ODCS 3.1."""
    document = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "", "version": "", "status": ""}
    return [cause for _, cause in _list_problems("v3.1.0", document | {"schema": [{"name": "", "quality": [rule]}]})]


def get_custom(element: Element, name: str) -> Any:
    return next((entry.get("value") for entry in element.get("customProperties", ()) if is_custom(entry, name)), None)


def is_custom(entry: Element, name: str) -> bool:
    """Whether this is the custom property of that name, be it spelt `rowFilter` or `row_filter`."""
    return str(entry.get("property")).replace("_", "").lower() == name.replace("_", "").lower()


@cache
def _load_validator(version: str) -> jsonschema_rs.Validator:
    return jsonschema_rs.validator_for(read_schema(version), validate_formats=False)


def read_schema(version: str) -> dict[str, Any]:
    schema: dict[str, Any] = json.loads(
        (Path(__file__).with_name("schemas") / f"odcs-json-schema-{version}.json").read_bytes()
    )
    for case in schema["$defs"]["SchemaBaseProperty"]["allOf"]:
        # logicalType is optional, but as published 3.2 takes a property without one for a map, and demands its keys.
        if "map" in case.get("then", {}).get("required", ()):
            case["if"]["required"] = ["logicalType"]
    return schema


def _list_problems(version: str, document: Element) -> Iterator[tuple[Place, str]]:
    """List each mistake once. The validator also reports unknown keys in every element above it: those are dropped."""
    errors = list(_load_validator(version).iter_errors(document))
    echoes = [error for error in errors if error.schema_path[-1] == "unevaluatedProperties"]
    direct = [error for error in errors if error.schema_path[-1] != "unevaluatedProperties"]
    explained = {tuple(error.instance_path) for error in direct}
    explained |= {tuple(error.instance_path[:depth]) for error in errors for depth in range(len(error.instance_path))}
    for echo in sorted(echoes, key=lambda error: len(error.message)):
        if tuple(echo.instance_path) not in explained:
            explained.add(tuple(echo.instance_path))
            direct.append(echo)
    return ((error.instance_path, _explain_error(error)) for error in direct)


def _explain_error(error: jsonschema_rs.ValidationError) -> str:
    keyword, instance = error.schema_path[-1], error.instance
    if keyword in ("unevaluatedProperties", "additionalProperties"):
        return "unknown key: " + ", ".join(re.findall(r"[( ]'(.*?)'(?=[, ])", error.message))
    if keyword == "oneOf" and "DataQualityOperators" in error.schema_path and isinstance(instance, dict):
        given = ", ".join(key for key in instance if key.startswith("must")) or "none"
        return f"needs exactly one comparator, with one number, or two different ones for a range; it has {given}"
    if keyword == "not" and isinstance(instance, dict) and "from" in instance:
        return "a relationship of a property takes no `from`"
    if keyword in ("oneOf", "anyOf"):
        return "has none of the forms that the standard allows here"
    return error.message[:MAX_PROBLEM_LENGTH]


def _restore_text(data: Any, node: Any, *, verbatim: bool) -> Any:
    """Replace floats, and every value if `verbatim`, with the text that the YAML file has for them."""
    if isinstance(data, dict):
        restored = dict(data)
        for key, child in node.value:
            if (name := key.value) in data:
                restored[name] = _restore_text(data[name], child, verbatim=verbatim or name in _LISTS_OF_VALUES)
        return restored
    if isinstance(data, list):
        return [_restore_text(item, child, verbatim=verbatim) for item, child in zip(data, node.value, strict=True)]
    if isinstance(node, yaml.ScalarNode) and data is not None and (verbatim or isinstance(data, float)):
        return node.value
    return data
