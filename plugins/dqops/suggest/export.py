"""Move accepted rules from the warehouse into their contracts' files, for version control."""

import codecs
import copy
import difflib
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any

from dqops.checks.rules import Relation
from dqops.contracts.accepted import accepted_rules, withdraw_rule
from dqops.contracts.files import read_contract
from dqops.contracts.model import Contract
from dqops.contracts.translate import AcceptedRule
from dqops.core.context import Context
from dqops.core.errors import DqopsError
from dqops.core.yaml_file import FileError, Place, YamlFile
from dqops.suggest import framework, new_contract, store
from dqops.suggest.home import home_of
from dqops.suggest.model import Suggestion
from dqops.suggest.queue import decided
from dqops.suggest.yaml_edits import appended, dumped


@dataclass(frozen=True)
class Export:
    """`text` is the whole file with the rules in it."""

    contract: str
    path: Path
    rules: Sequence[str]
    text: str
    diff: str


def export(ctx: Context, contract: Contract, user: str) -> Export:
    """From then on the file alone holds the rules. A dry run gives the text, and changes nothing."""
    with ctx.warehouse.change() as tx:
        store.lock_queue(tx)
        names = {each.name for each in contract.objects}
        rules = [each for each in accepted_rules(tx, contract.id) if each.object_name in names]
        suggestions = [
            each
            for each in store.select(tx, status="accepted")
            if each.contract_id == contract.id and each.object_name in names
        ]
        in_order = {each.rule["id"]: each.rule for each in suggestions}  # jsonb has lost the order of the keys
        rules = [AcceptedRule(r.object_name, r.property_name, in_order.get(r.rule["id"], r.rule)) for r in rules]
        content = contract.path.read_bytes()
        encoding = "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"
        encoding += "-sig" if content.startswith(codecs.BOM_UTF8) else ""
        before = content.decode(encoding)
        after = with_rules(contract.path, before, rules)
        if ctx.persist and rules:
            for rule in rules:
                withdraw_rule(tx, contract.id, rule.object_name, rule.rule["id"])
            for each in suggestions:
                decided(tx, each, user, "export", status="exported")
            # Last, and before the commit: after a crash here a rule is in both places, and runs once.
            _replace(contract.path.resolve(), after.encode(encoding))
    diff = difflib.unified_diff(before.splitlines(), after.splitlines(), str(contract.path), lineterm="", n=2)
    return Export(contract.id, contract.path, [each.rule["id"] for each in rules], after, "\n".join(list(diff)[2:]))


def first_contract(ctx: Context, relation: Relation, waiting: Sequence[Suggestion], path: Path, user: str) -> None:
    """Write the suggestions as a new contract. If that makes it one of the project's, they leave the queue."""
    new_contract.write(ctx, relation, waiting, path)
    if home := home_of(ctx, relation):
        with ctx.warehouse.write() as tx:
            store.lock_queue(tx)
            still = store.select(tx, ids=[each.id for each in waiting if each.id], relation=relation, status="pending")
            place = {"contract_id": home.contract.id, "object_name": home.object.name}
            with framework.applying(tx, {each.run for each in still if each.run}):
                for each in still:
                    decided(tx, each, user, "export", status="exported", **place)


def with_rules(path: Path, text: str, rules: Sequence[AcceptedRule]) -> str:
    """The text is read back, and must be a valid contract that differs by the rules alone."""
    expected = YamlFile.read(path).data
    try:
        for accepted in rules:
            if addition := _addition(expected, accepted):
                place, key, item = addition
                text = appended(text, place, key, item)
                expected = _with_item(expected, place, key, item)
        with TemporaryDirectory() as folder:
            written = Path(folder, path.name)
            written.write_bytes(text.encode())
            if YamlFile.read(written).data == expected and read_contract(written):
                return text
        cause = "an anchor or an alias stands where they would go"
    except (FileError, AttributeError, LookupError) as error:
        cause = str(error).rpartition(": ")[2] if isinstance(error, FileError) else "it is built from merge keys"
    listed = dumped([dict(each.rule) for each in rules])
    raise DqopsError(
        f"The rules cannot be added to {path}: {cause}. They stay enforced. To add them by hand:\n{listed}"
    )


def _addition(document: Any, accepted: AcceptedRule) -> tuple[Place, str, Any] | None:
    """Where the rule goes, unless it is there already."""
    index = [each["name"] for each in document["schema"]].index(accepted.object_name)
    element, rule = document["schema"][index], dict(accepted.rule)
    properties = element.get("properties", ())
    if any(each.get("id") == rule["id"] for owner in (element, *properties) for each in owner.get("quality", ())):
        return None
    if document["apiVersion"] < "v3.1":
        rule = {"rule" if key == "metric" else key: value for key, value in rule.items()}
    names = [each["name"] for each in properties]
    if accepted.property_name is None:
        return ["schema", index], "quality", rule
    if accepted.property_name in names:
        return ["schema", index, "properties", names.index(accepted.property_name)], "quality", rule
    return ["schema", index], "properties", {"name": accepted.property_name, "quality": [rule]}


def _with_item(data: Any, place: Place, key: str, item: Any) -> Any:
    """A copy, so that what an alias shares with another place changes in this one only."""
    if not place:
        return data | {key: [*data.get(key, ()), item]}
    changed = copy.copy(data)
    changed[place[0]] = _with_item(data[place[0]], place[1:], key, item)
    return changed


def _replace(path: Path, content: bytes) -> None:
    with NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as file:
        file.write(content)
    shutil.copymode(path, file.name)
    Path(file.name).replace(path)
