"""Find the reasons to hold a mart's build that lie in what it read."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from operator import attrgetter

from dqops.core.context import Context
from dqops.core.database import Tx, jsonb, scalar
from dqops.core.name_matching import match_key
from dqops.core.queries import queries
from dqops.loading.drift.holds import Loss, find_losses
from dqops.loading.repair.records import find_waiting
from dqops.loading.retirement import find_departed
from dqops.marts.definition import Mart
from dqops.marts.input_contracts import BuildContracts, Fault
from dqops.marts.input_history import check_history, is_used
from dqops.marts.inputs import Inputs
from dqops.marts.sources import SourceIndex, SourceTable, read_columns
from dqops.messages import Message, message
from dqops.sql.names import identifier

SQL = queries("marts/input_checks")
MAX_REASONS = 20  # a mart may stack thousands of sources


@dataclass(frozen=True)
class InputFaults:
    reasons: list[Message]
    """Whole sentences, for `hold_candidate`. It is empty if the inputs are sound."""
    cause: str | None = None
    """The resource that the first reason is about."""


def check_inputs(ctx: Context, tx: Tx, mart: Mart, inputs: Inputs, contracts: BuildContracts) -> InputFaults:
    """Check a staged build's inputs in the transaction that serves or holds it, and record the rules that applied."""
    rules_digest = digest_rules(ctx, tx, mart, inputs, contracts)
    departed = sorted(find_departed(ctx, tx, inputs.resources))
    last_served = dict(
        tx.execute(SQL["last_served"], {"mart": mart.id, "resources": list(inputs.resources)}).fetchall()
    )
    changed = [table for table in inputs.tables if table.look and table.look.at != last_served.get(table.resource_id)]
    same_rules = rules_digest == scalar(tx, SQL["passed_under"], {"mart": mart.id})
    # A sample may miss the one row that breaks a contract, so only a table that was read whole is known to be the same.
    passed = {table.relation for table in inputs.tables if same_rules and table.look and table.look.share_read == 1}
    passed -= {table.relation for table in changed}
    unchecked = [table for table in inputs.tables if table.kind != "mart" and table.relation not in passed]
    contract_faults, finished = contracts.check_inputs(unchecked)
    lost = list(_find_lost_columns(ctx, mart, inputs))
    faults = [
        *((resource, message("inputs.departed", resource=resource)) for resource in departed),
        *_find_repeats(ctx, tx, inputs),
        *_find_gone(tx, mart),
        *lost,
        *check_history(ctx, tx, mart, inputs, changed, {resource for resource, _ in lost}),
        *contract_faults,
    ]
    under = {"departed": departed, "rules": rules_digest if finished else None}
    tx.execute(SQL["record_check"], {"mart": mart.id, "under": jsonb(under)})
    reasons = [reason for _, reason in faults[:MAX_REASONS]]
    if len(faults) > MAX_REASONS:
        reasons.append(message("inputs.more", count=len(faults) - MAX_REASONS))
    return InputFaults(reasons, faults[0][0] if faults else None)


def digest_rules(ctx: Context, tx: Tx, mart: Mart, inputs: Inputs, contracts: BuildContracts) -> str:
    """Digest all but the data that decides whether a build is held: its file, settings, contracts and decisions."""
    decisions = scalar(tx, SQL["decisions"], {"resources": sorted(inputs.resources)})
    rules = (mart.definition.model_dump_json(), ctx.settings.checks.model_dump_json(), contracts.digest, decisions)
    return hashlib.sha256(repr(rules).encode()).hexdigest()


def _find_repeats(ctx: Context, tx: Tx, inputs: Inputs) -> Iterator[Fault]:
    """Find members of a stack that have the same rows. Only those of one file, or that begin alike, are read."""
    for stack in (stack for stack in inputs.stacks if len(stack) > 1):
        suspects = [SourceTable(*row) for row in tx.execute(SQL["may_repeat"], {"versions": stack})]
        by_content = defaultdict(list)
        for table, columns in read_columns(tx, suspects).items() if suspects else ():
            names = sorted((name for name, is_data in columns.items() if is_data), key=match_key)
            values = ", ".join(SQL["in_any_format"].format(column=identifier(name)) for name in names)
            digest = f"select sum(hashtextextended(row({values})::text, 0)) from {table.relation.sql}"
            with ctx.warehouse.read() as brief:  # the build's transaction would keep the table locked
                by_content[scalar(brief, digest), *map(match_key, names)].append(table)
        for (content, *_), tables in by_content.items():
            if content is not None and len(tables) > 1:
                resources = [each.resource_identity for each in sorted(tables, key=attrgetter("version_id"))]
                yield resources[-1], message("inputs.repeated", resources=resources)


def _find_gone(tx: Tx, mart: Mart) -> Iterator[Fault]:
    """Find the served build's sources that the mart still asks for, and that have vanished without being retired."""
    lost = SourceIndex([SourceTable(*row) for row in tx.execute(SQL["lost"], {"mart": mart.id})])
    wanted = (source for macro in mart.template.macros if macro.name != "ref" for source in lost.find_sources(macro))
    for resource in dict.fromkeys(source.resource_identity for source in wanted):
        yield resource, message("inputs.gone", resource=resource)


def _find_lost_columns(ctx: Context, mart: Mart, inputs: Inputs) -> Iterator[Fault]:
    read = {table.resource_id: table for table in inputs.tables}
    left_out = {source.resource_identity for source, _ in inputs.unread}  # perhaps for the very column that it lost
    for loss in find_losses(ctx, mart.id, {*read, *left_out}):
        table = read.get(loss.resource_id)
        uses = partial(is_used, mart, inputs, table)
        uses_lost = loss.columns is None or any(map(uses, loss.columns))
        if (table or loss.resource_id in left_out) and uses_lost and not any(map(uses, loss.regained)):
            yield loss.resource_id, explain_loss(ctx, loss)


def explain_loss(ctx: Context, loss: Loss) -> Message:
    """Say what was lost. A verified repair comes before accepting the change, which would serve it as it is."""
    with ctx.warehouse.read() as tx:
        repair = find_waiting(tx, loss.resource_id)
    if repair is None:
        return loss.message
    code = "inputs.loss_with_repair" if loss.version is None else "inputs.loss_in_version_with_repair"
    return message(code, id=repair, **loss.message.params)
