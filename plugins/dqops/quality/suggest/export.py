"""Copy accepted rules into their contracts' files, for version control.

The warehouse keeps them until the dispatcher finds them in its own copy of the project, so none is lost on the way.
"""

import codecs
import copy
import difflib
import secrets
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any

import psycopg

from dqops.core.context import Context
from dqops.core.decisions import deciding
from dqops.core.name_matching import find_name
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError, describe, failure
from dqops.quality.contracts import flags
from dqops.quality.contracts.accepted import EXPORT, UNWRITTEN, note_export, rules_to_add
from dqops.quality.contracts.files import contract_files, read_contract
from dqops.quality.contracts.model import Contract
from dqops.quality.contracts.translate import AcceptedRule
from dqops.quality.suggest import framework, new_contract, store
from dqops.quality.suggest.model import Suggestion
from dqops.quality.suggest.queue import set_status
from dqops.quality.suggest.target import find_holders, object_for
from dqops.quality.suggest.yaml_edits import append_item, dump_yaml
from dqops.settings.yaml_file import FileError, Place, YamlFile
from dqops.sql.names import Relation


@dataclass(frozen=True)
class Export:
    """What an export added to one contract. `text` is the whole file, with the rules in it."""

    contract: str
    path: Path
    rules: Sequence[str]
    text: str
    diff: str


def export_each(ctx: Context, contracts: Sequence[Contract], user: str) -> tuple[list[Export], list[Message]]:
    """Return the exports that added rules, and why each failed one did. One that fails does not stop the others."""
    exports, problems = [], []
    for contract in contracts:
        try:
            exports.append(export(ctx, contract, user))
        except (DqopsError, psycopg.Error, OSError) as error:
            reason = error.message if isinstance(error, DqopsError) else describe(error)
            if isinstance(reason, Message) and reason.code == "suggest.no_table":
                reason = message("suggest.table_dropped", table=reason.params["table"])
            problems.append(message("suggest.export_failed", contract=contract.id, reason=reason))
    return [each for each in exports if each.rules], problems


def export(ctx: Context, contract: Contract, user: str, *, save: bool = True) -> Export:
    """Add a contract's accepted rules to its file, which is created if need be. A dry run only returns the text.

    Without `save`, the export is on record but it is the person who puts the text in the file.
    """
    with deciding(ctx, user) as decision:
        store.lock_queue(decision.tx)
        rules = rules_to_add(decision.tx, contract)
        export_id = f"export-{secrets.token_hex(4)}"
        if contract.document["version"] != UNWRITTEN:
            before, encoding = _read(contract.path)
            after = _add_export(contract, before, rules, export_id) if rules else before
        else:
            [only] = contract.objects
            new_contract.require_none(ctx, [only.relation], contract.path)
            before, encoding = "", "utf-8"
            after = _add_export(contract, new_contract.write_text(ctx, {only.relation: ()}), rules, export_id)
        if ctx.persist and rules:
            for suggestion in store.select(decision.tx, status="accepted"):
                if object_for(contract, suggestion.relation):
                    set_status(decision, suggestion, "exported", contract_id=contract.id)
            for accepted in rules:
                note_export(decision.tx, accepted, export_id)
            if save:
                _save(contract.path, after.encode(encoding))
    diff = difflib.unified_diff(before.splitlines(), after.splitlines(), str(contract.path), lineterm="", n=2)
    return Export(contract.id, contract.path, [each.rule["id"] for each in rules], after, "\n".join(list(diff)[2:]))


def first_contract(
    ctx: Context,
    waiting: Mapping[Relation, Sequence[Suggestion]],
    path: Path,
    user: str,
    contract_id: str | None = None,
) -> None:
    """Write the tables' suggestions as a new contract. If that makes it one of the project's, they leave the queue."""
    new_contract.require_none(ctx, list(waiting), path, contract_id)
    _save(path, new_contract.write_text(ctx, waiting, contract_id).encode())
    written, _ = contract_files(ctx)
    for relation, suggestions in waiting.items():
        if holders := find_holders(written, relation):
            ids = [each.id for each in suggestions if each.id]
            with deciding(ctx, user) as decision:
                store.lock_queue(decision.tx)
                pending = store.select(decision.tx, ids=ids, relation=relation, status="pending")
                for suggestion in pending:
                    set_status(decision, suggestion, "exported", contract_id=holders[0].id)
                framework.mark_applied(decision.tx, {each.run for each in pending if each.run})


def _add_export(contract: Contract, text: str, rules: Sequence[AcceptedRule], export_id: str) -> str:
    """Insert the rules, and mark their objects with the export's id unless a YAML alias shares the mark's place."""
    with suppress(DqopsError):
        return _add_rules(contract, text, rules, export_id)
    return _add_rules(contract, text, rules, None)


def _add_rules(contract: Contract, text: str, rules: Sequence[AcceptedRule], export_id: str | None) -> str:
    """Insert the rules into a contract's text. The result must be a valid contract that differs only by them."""
    cause: Message | str = message("suggest.shared_yaml")
    with TemporaryDirectory() as folder:
        trial = Path(folder, contract.path.name)
        trial.write_bytes(text.encode())
        expected = YamlFile.read(trial).data
        try:
            for accepted in rules:
                addition = _locate_rule(expected, contract, accepted)
                text, expected = append_item(text, *addition), _append_to_copy(expected, *addition)
            for index in sorted({_locate_object(contract, each) for each in rules if export_id}):
                addition = ["schema", index], "customProperties", {"property": EXPORT, "value": export_id}
                text, expected = append_item(text, *addition), _append_to_copy(expected, *addition)
            trial.write_bytes(text.encode())
            if YamlFile.read(trial).data == expected and read_contract(trial):
                return text
        except FileError as error:
            cause = f"{str(error).rpartition(': ')[2]}."
        except (AttributeError, LookupError):
            pass  # a place that a merge key brings has no node of its own
    listed = dump_yaml([dict(each.rule) for each in rules])
    raise failure("suggest.not_exported", path=str(contract.path), cause=cause, rules=listed)


def _locate_object(contract: Contract, accepted: AcceptedRule) -> int:
    return [each.relation.folded for each in contract.objects].index(accepted.relation.folded)


def _locate_rule(document: Any, contract: Contract, accepted: AcceptedRule) -> tuple[Place, str, Any]:
    """Return the place of the mapping that the rule goes in, the key of the list there, and the item to add."""
    index = _locate_object(contract, accepted)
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


def _append_to_copy(data: Any, place: Place, key: str, item: Any) -> Any:
    """Append to a copy of the data, so that a list shared through a YAML alias changes in one place only."""
    if not place:
        return data | {key: [*data.get(key, ()), item]}
    changed = copy.copy(data)
    changed[place[0]] = _append_to_copy(data[place[0]], place[1:], key, item)
    return changed


def _read(path: Path) -> tuple[str, str]:
    """Return the text with its own line ends, and the encoding that writes it back as it was."""
    content = path.read_bytes()
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if is_wide else "utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8"
    return content.decode(encoding), encoding


def _save(path: Path, content: bytes) -> None:
    """Write a file. One that exists is replaced in one step."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return
    path = path.resolve()
    with NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as file:
        file.write(content)
    shutil.copymode(path, file.name)
    Path(file.name).replace(path)
