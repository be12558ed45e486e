"""Run the contracts that cover the tables that a mart read."""

import hashlib
import re
from collections.abc import Sequence

from dqops.core.context import Context
from dqops.marts.inputs import InputTable
from dqops.messages import Message, message
from dqops.quality.checks import rules
from dqops.quality.checks.model import Result
from dqops.quality.contracts import scores
from dqops.quality.contracts.files import FOLDER, Files, contract_files, project_contracts
from dqops.quality.contracts.runs import TRANSIENT, evaluate
from dqops.settings.yaml_file import yaml_files

MAX_LISTED_CHECKS = 5

_parsed: dict[str, Files] = {}  # the latest reading of the folder, by its digest: every build asks for it


def check_contracts(ctx: Context, tables: Sequence[InputTable]) -> tuple[list[tuple[str, Message]], bool]:
    """Return a reason for each resource that fails a contract, and whether no check met a lock or a timeout."""
    if not tables:
        return [], True
    by_relation = {table.relation.folded: table for table in tables}
    contracts, invalid = project_contracts(ctx, _read_files(ctx))
    faults, finished = [], True
    for path in invalid:  # a table that it names has not been checked
        words = set(re.findall(r"[\w-]+", path.read_text("utf-8", errors="replace").lower()))
        for table in (table for name, table in by_relation.items() if name.name in words):
            reasons = [message("marts.contract_unreadable", file=path.name)]
            faults.append(
                (table.resource_id, message("inputs.table_failed", table=str(table.relation), reasons=reasons))
            )
    for contract in contracts:
        covered = [each for each in contract.objects if each.relation.folded in by_relation]
        if not covered or not contract.is_in_warehouse(ctx.settings.contracts):
            continue
        run = evaluate(ctx, contract, objects=[each.name for each in covered], samples=0)
        for each in covered:
            failed = [
                out.result for out in run.outcomes if out.object and out.object.name == each.name and _holds(out.result)
            ]
            if failed:
                table, checks = (
                    by_relation[each.relation.folded],
                    [result.check.id for result in failed[:MAX_LISTED_CHECKS]],
                )
                reason = message(
                    "inputs.contract_failed", table=str(table.relation), contract=contract.id, checks=checks
                )
                faults.append((table.resource_id, reason))
                finished &= not any(result.message and result.message.code in TRANSIENT for result in failed)
    return faults, finished


def digest_contracts(ctx: Context) -> str:
    files = [(path, path.read_bytes()) for path in yaml_files(ctx.root / FOLDER)]
    return hashlib.sha256(
        repr((files, ctx.settings.contracts.model_dump_json(), ctx.settings.schema_checks)).encode()
    ).hexdigest()


def _holds(result: Result) -> bool:
    """A late table is no reason: the build that is served has data that is no newer."""
    return scores.blocks(result) and not isinstance(result.check.rule, rules.Age)


def _read_files(ctx: Context) -> Files:
    digest = digest_contracts(ctx)
    if (files := _parsed.get(digest)) is None:
        _parsed.clear()
        files = _parsed[digest] = contract_files(ctx)
    return files
