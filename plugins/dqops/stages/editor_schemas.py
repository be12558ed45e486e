"""The JSON schemas with which an editor completes and checks a project's files."""

from typing import Any

from dqops.loading.intake.source_files import SourceFile
from dqops.marts.definition import Definition
from dqops.migrate.definition import Migration
from dqops.quality.contracts import odcs
from dqops.settings import Settings
from dqops.settings.json_schema import describe_file

SUBMISSION_PROPERTIES = (
    *("aliases", "zeroPad", "maxLength", "decimal", "dateOrder", "encoding", "separator", "quotes", "sheet", "totals"),
    *("headerRow", "headerRows", "uniqueId", "crossFileGate"),
)


def build_schemas() -> dict[str, dict[str, Any]]:
    """Each schema, by the name of the file or folder that it is for."""
    return {
        "dqops": describe_file(Settings),
        "sources": _describe_sources(),
        "marts": describe_file(Definition),
        "migrations": describe_file(Migration),
        "contracts": _read_odcs(),
        "submissions": _describe_submissions(),
    }


def _describe_sources() -> dict[str, Any]:
    schema = describe_file(SourceFile)
    keys = {"properties": schema["$defs"]["Entry"]["properties"], "additionalProperties": False}
    schema["properties"]["defaults"] = {"type": "object", "description": "Keys for every resource below.", **keys}
    return schema


def _read_odcs() -> dict[str, Any]:
    return odcs.read_schema(max(odcs.SCHEMA_VERSIONS.values()))


def _describe_submissions() -> dict[str, Any]:
    """A contract, with the custom properties of submissions on offer. The standard allows any other too."""
    schema = _read_odcs()
    schema["$defs"]["CustomProperty"]["properties"]["property"]["examples"] = list(SUBMISSION_PROPERTIES)
    return schema
