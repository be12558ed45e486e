"""Copy accepted rules into their contracts' files, for version control.

The warehouse keeps them until the dispatcher finds them in its own copy of the project, so none is lost on the way.
"""

import codecs
import copy
import difflib
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any

from dqops.core.context import Context
from dqops.core.name_matching import find_name
from dqops.messages import Message, message
from dqops.messages.errors import failure
from dqops.quality.contracts import flags
from dqops.quality.contracts.accepted import UNWRITTEN, accepted_rules
from dqops.quality.contracts.files import contract_files, read_contract
from dqops.quality.contracts.model import Contract
from dqops.quality.contracts.translate import AcceptedRule
from dqops.quality.suggest import framework, new_contract, store
from dqops.quality.suggest.model import Suggestion
from dqops.quality.suggest.queue import decided
from dqops.quality.suggest.target import holding, object_for
from dqops.quality.suggest.yaml_edits import appended, dumped
from dqops.settings.yaml_file import FileError, Place, YamlFile
from dqops.sql.names import Relation


@dataclass(frozen=True)
class Export:
    """`text` is the whole file with the rules in it."""

    contract: str
    path: Path
    rules: Sequence[str]
    text: str
    diff: str


def export(ctx: Context, contract: Contract, user: str) -> Export:
    """A contract that accepted rules alone make up gets its file. A dry run gives the text, and changes nothing."""
    with ctx.warehouse.change() as tx:
        store.lock_queue(tx)
        rules = [each for each in accepted_rules(tx) if _is_lacking(contract, each)]
        if contract.document["version"] != UNWRITTEN:
            before, encoding = _read(contract.path)
            after = with_rules(contract, before, rules) if rules else before
        else:
            [only] = contract.objects
            new_contract.require_none(ctx, only.relation, contract.path)
            before, encoding = "", "utf-8"
            after = with_rules(contract, new_contract.text(ctx, only.relation, ()), rules)
        if ctx.persist and rules:
            for each in store.select(tx, status="accepted"):
                if object_for(contract, each.relation):
                    decided(tx, replace(each, contract_id=contract.id), "exported", user)
            _save(contract.path, after.encode(encoding))
    diff = difflib.unified_diff(before.splitlines(), after.splitlines(), str(contract.path), lineterm="", n=2)
    return Export(contract.id, contract.path, [each.rule["id"] for each in rules], after, "\n".join(list(diff)[2:]))


def first_contract(ctx: Context, relation: Relation, waiting: Sequence[Suggestion], path: Path, user: str) -> None:
    """Write the suggestions as a new contract. If that makes it one of the project's, they leave the queue."""
    new_contract.require_none(ctx, relation, path)
    _save(path, new_contract.text(ctx, relation, waiting).encode())
    if holders := holding(contract_files(ctx)[0], relation):
        with ctx.warehouse.write() as tx:
            store.lock_queue(tx)
            still = store.select(tx, ids=[each.id for each in waiting if each.id], relation=relation, status="pending")
            with framework.applying(tx, {each.run for each in still if each.run}):
                for each in still:
                    decided(tx, replace(each, contract_id=holders[0].id), "exported", user)


def with_rules(contract: Contract, text: str, rules: Sequence[AcceptedRule]) -> str:
    """The text is read back, and must be a valid contract that differs by the rules alone."""
    cause: Message | str = message("suggest.shared_yaml")
    with TemporaryDirectory() as folder:
        trial = Path(folder, contract.path.name)
        trial.write_bytes(text.encode())
        expected = YamlFile.read(trial).data
        try:
            for accepted in rules:
                addition = _addition(expected, contract, accepted)
                text, expected = appended(text, *addition), _with_item(expected, *addition)
            trial.write_bytes(text.encode())
            if YamlFile.read(trial).data == expected and read_contract(trial):
                return text
        except FileError as error:
            cause = f"{str(error).rpartition(': ')[2]}."
        except (AttributeError, LookupError):
            pass  # a place that a merge key brings has no node of its own
    listed = dumped([dict(each.rule) for each in rules])
    raise failure("suggest.not_exported", path=str(contract.path), cause=cause, rules=listed)


def _is_lacking(contract: Contract, accepted: AcceptedRule) -> bool:
    own = object_for(contract, accepted.relation)
    return own is not None and not any(
        check.id == accepted.rule["id"] and check.origin == "authored" for check in own.checks
    )


def _addition(document: Any, contract: Contract, accepted: AcceptedRule) -> tuple[Place, str, Any]:
    """The mapping that the rule goes in, the list there, and the item to add."""
    index = [each.relation.folded for each in contract.objects].index(accepted.relation.folded)
    rule = dict(accepted.rule)
    if document["apiVersion"] < "v3.1":
        rule = {"rule" if key == "metric" else key: value for key, value in rule.items()}
    if accepted.column is None:
        return ["schema", index], "quality", rule
    columns = [flags.column_name(each) for each in document["schema"][index].get("properties", ())]
    column = find_name(accepted.column, columns)
    if column is None:
        return ["schema", index], "properties", {"name": accepted.column, "quality": [rule]}
    position = columns.index(column)
    return ["schema", index, "properties", position], "quality", rule


def _with_item(data: Any, place: Place, key: str, item: Any) -> Any:
    """A copy, so that what an alias shares with another place changes in this one only."""
    if not place:
        return data | {key: [*data.get(key, ()), item]}
    changed = copy.copy(data)
    changed[place[0]] = _with_item(data[place[0]], place[1:], key, item)
    return changed


def _read(path: Path) -> tuple[str, str]:
    """The text with its line ends, and the encoding that writes it back as it was."""
    content = path.read_bytes()
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if is_wide else "utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8"
    return content.decode(encoding), encoding


def _save(path: Path, content: bytes) -> None:
    """A file that exists is replaced in one step."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return
    path = path.resolve()
    with NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as file:
        file.write(content)
    shutil.copymode(path, file.name)
    Path(file.name).replace(path)
