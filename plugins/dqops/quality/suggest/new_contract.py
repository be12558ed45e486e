"""Write a first ODCS contract for a table."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dqops.core.context import Context
from dqops.messages import Message, message
from dqops.messages.errors import failure
from dqops.quality.contracts.accepted import DAILY
from dqops.quality.contracts.files import contract_files
from dqops.quality.suggest.model import Suggestion
from dqops.quality.suggest.target import find_holders
from dqops.quality.suggest.yaml_edits import dump_yaml
from dqops.sql import catalog, types
from dqops.sql.names import Relation

_LOGICAL_TYPES = {
    **{family: family for family in ("integer", "number", "string", "boolean", "date", "timestamp", "time", "array")},
    "timestamptz": "timestamp",
    "timetz": "time",
}


def require_nameable(relation: Relation) -> None:
    if "." in relation.name:
        raise failure("suggest.dotted_name", table=relation.name)


def require_none(ctx: Context, relations: Sequence[Relation], path: Path, contract_id: str | None = None) -> None:
    """Raise unless a first contract for the tables can be written there. Its id is by default the first one's name."""
    for relation in relations:
        require_nameable(relation)
    if path.exists():
        raise failure("suggest.file_exists", path=str(path))
    written, _ = contract_files(ctx)
    for relation in relations:
        if holders := find_holders(written, relation):
            raise failure("suggest.has_contract", table=str(relation), path=str(holders[0].path))
    contract_id = contract_id or str(relations[0])
    if any(contract.id == contract_id for contract in written):
        raise failure("suggest.id_taken", table=contract_id)


def pick_uncovered(ctx: Context, relations: Sequence[Relation]) -> tuple[list[Relation], list[Message]]:
    """Return the tables of a schema that a new contract can hold, and why each of the others is left out."""
    written, _ = contract_files(ctx)
    picked, reasons = [], []
    for relation in relations:
        if holders := find_holders(written, relation):
            reasons.append(message("ci.left_out", table=str(relation), path=holders[0].path.name))
        elif "." in relation.name:
            reasons.append(message("suggest.dotted_name", table=relation.name))
        else:
            picked.append(relation)
    if not picked:
        raise failure("ci.all_covered", schema=relations[0].schema)
    return picked, reasons


def write_text(
    ctx: Context, suggestions: Mapping[Relation, Sequence[Suggestion]], contract_id: str | None = None
) -> str:
    """Write the contract of some tables of one schema, as YAML.

    A suggestion is a flag if the standard has one and the project enforces flags.
    """
    with ctx.warehouse.read() as tx:
        tables = catalog.describe(tx, suggestions)
        server = {"host": tx.info.host, "port": tx.info.port, "database": tx.info.dbname}
    for relation in suggestions.keys() - tables.keys():
        raise failure("suggest.no_table", table=str(relation))
    first, use_flags = tables[next(iter(suggestions))].relation, ctx.settings.schema_checks == "enforce"
    document = {
        "apiVersion": "v3.1.0",
        "kind": "DataContract",
        "id": contract_id or str(first),
        "version": "0.1.0",
        "status": "draft",
        "servers": [{"server": "warehouse", "type": "postgres", **server, "schema": first.schema}],
        "customProperties": DAILY,
        "schema": [_write_object(tables[name], own, use_flags=use_flags) for name, own in suggestions.items()],
    }
    return _list_failing_rules([each for own in suggestions.values() for each in own]) + dump_yaml(document)


def _write_object(table: catalog.Table, suggestions: Sequence[Suggestion], *, use_flags: bool) -> dict[str, Any]:
    properties = {name: _write_property(column) for name, column in table.columns.items()}
    element: dict[str, Any] = {"name": table.relation.name, "properties": list(properties.values())}
    as_rules = []
    for each in sorted(suggestions, key=lambda each: each.kind not in ("not_null", "unique")):
        prop = properties.get(each.column or "", {})
        # Ranges merge, but a property has one pattern.
        is_taken = each.kind == "pattern" and "pattern" in prop.get("logicalTypeOptions", {})
        if use_flags and each.flags and "logicalType" in prop and not is_taken:
            _add_flags(prop, dict(each.flags))
        else:
            as_rules.append(each)
    for each in as_rules:
        properties.get(each.column or "", element).setdefault("quality", []).append(dict(each.rule))
    return element


def _write_property(column: catalog.Column) -> dict[str, Any]:
    family = min(types.families(column.base, column.declared))  # `integer` before `number`
    logical = {"logicalType": _LOGICAL_TYPES[family]} if family in _LOGICAL_TYPES else {}
    return {"name": column.name, **logical, "physicalType": column.declared}


def _add_flags(prop: dict[str, Any], flags: dict[str, Any]) -> None:
    """Merge flags into a property. Of two ranges on one column, the tighter end of each is kept."""
    for name, value in flags.pop("logicalTypeOptions", {}).items():
        options = prop.setdefault("logicalTypeOptions", {})
        options[name] = (max if name.startswith("min") else min)(value, options.get(name, value))
    prop.update(flags)


def _list_failing_rules(suggestions: Sequence[Suggestion]) -> str:
    failing = [f"#   {each.rule['id']}: {each.failing_rows or 0:,} rows\n" for each in suggestions if not each.holds]
    heading = "# These rules fail today, on rows that look like bugs. Fix the rows, or remove the rule.\n"
    return "".join([heading, *failing]) if failing else ""
