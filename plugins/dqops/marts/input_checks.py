"""Find the reasons to hold a mart's build that lie in what it read."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from dqops.core.context import Context
from dqops.core.database import Tx, jsonb, scalar
from dqops.core.queries import queries
from dqops.loading.drift.holds import find_losses
from dqops.loading.retirement import find_departed
from dqops.marts.column_use import uses_column
from dqops.marts.definition import Mart
from dqops.marts.input_contracts import check_contracts, digest_contracts
from dqops.marts.inputs import Inputs, InputTable
from dqops.marts.looks import LOOK, Look
from dqops.marts.sources import SourceIndex, SourceTable
from dqops.messages import Message, message
from dqops.quality.candidates.history_checks import FILLED_BELOW, Delivery, check_against_history
from dqops.quality.profile.model import Profile
from dqops.sql.names import Relation

SQL = queries("marts/input_checks")
MAX_REASONS = 20  # a mart may stack thousands of sources

Fault = tuple[str, Message]  # a resource, and what is wrong with it
History = dict[str, list[tuple[Look, bool]]]  # each resource's published looks, and whether a person overruled a hold


@dataclass(frozen=True)
class InputFaults:
    reasons: list[Message]
    """Whole sentences, for `hold_candidate`. It is empty if the inputs are sound."""
    cause: str | None = None
    """The resource that the first reason is about."""


def check_inputs(ctx: Context, tx: Tx, mart: Mart, inputs: Inputs) -> InputFaults:
    """Check a staged build's inputs in the transaction that serves or holds it, and record the rules that applied."""
    rules_digest, departed = digest_rules(ctx, tx, mart, inputs), sorted(find_departed(ctx, tx, inputs.resources))
    last_served = dict(
        tx.execute(SQL["last_served"], {"mart": mart.id, "resources": list(inputs.resources)}).fetchall()
    )
    changed = [table for table in inputs.tables if table.look and table.look.at != last_served.get(table.resource_id)]
    same_rules = rules_digest == scalar(tx, SQL["passed_under"], {"mart": mart.id})
    others = [table for table in inputs.tables if table.kind != "mart" and (not table.look or not same_rules)]
    contract_faults, finished = check_contracts(ctx, [*changed, *others])
    faults = [
        *((resource, message("inputs.departed", resource=resource)) for resource in departed),
        *_find_repeats(ctx, tx, inputs),
        *_find_gone(tx, mart),
        *_find_lost_columns(ctx, mart, inputs),
        *_find_collapses(ctx, tx, mart, inputs, changed),
        *contract_faults,
    ]
    under = {"departed": departed, "rules": rules_digest if finished else None}
    tx.execute(SQL["record_check"], {"mart": mart.id, "under": jsonb(under)})
    reasons = [reason for _, reason in faults[:MAX_REASONS]]
    if len(faults) > MAX_REASONS:
        reasons.append(message("inputs.more", count=len(faults) - MAX_REASONS))
    return InputFaults(reasons, faults[0][0] if faults else None)


def digest_rules(ctx: Context, tx: Tx, mart: Mart, inputs: Inputs) -> str:
    """Digest all but the data that decides whether a build is held: its file, settings, contracts and decisions."""
    decisions = scalar(tx, SQL["decisions"], {"resources": sorted(inputs.resources)})
    rules = (mart.definition.model_dump_json(), ctx.settings.checks.model_dump_json(), digest_contracts(ctx), decisions)
    return hashlib.sha256(repr(rules).encode()).hexdigest()


def _read_history(tx: Tx, mart: Mart, tables: Sequence[InputTable]) -> History:
    history: History = defaultdict(list)
    for row in tx.execute(SQL["history"], {"mart": mart.id, "resources": [table.resource_id for table in tables]}):
        history[row.resource_id].append((LOOK.validate_python(row.look), row.overruled))
    return history


def _find_repeats(ctx: Context, tx: Tx, inputs: Inputs) -> Iterator[Fault]:
    """Find members of a stack that came from one file and have the same rows. Two sheets of a workbook do not."""
    for stack in (stack for stack in inputs.stacks if len(stack) > 1):
        for group in tx.execute(SQL["same_file"], {"versions": stack}).fetchall():
            by_content = defaultdict(list)
            for resource, schema, name in zip(group.resources, group.schemas, group.tables, strict=True):
                digest = f"select sum(hashtextextended((t.*)::text, 0)) from {Relation(schema, name).sql} as t"
                with ctx.warehouse.read() as brief:  # the build's transaction would keep the table locked
                    by_content[scalar(brief, digest)].append(resource)
            for content, resources in by_content.items():
                if content is not None and len(resources) > 1:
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
        is_used = partial(_is_used, mart, inputs, table)
        uses_lost = loss.columns is None or any(map(is_used, loss.columns))
        if (table or loss.resource_id in left_out) and uses_lost and not any(map(is_used, loss.regained)):
            yield loss.resource_id, loss.message


def _find_collapses(ctx: Context, tx: Tx, mart: Mart, inputs: Inputs, changed: Sequence[InputTable]) -> Iterator[Fault]:
    """Find the tables whose rows collapsed, or in which a used column emptied, against what published builds read."""
    if not changed:
        return
    history = _read_history(tx, mart, changed)
    versions = {"versions": [table.version_id for table in changed]}
    vouched = {row.id: row for row in tx.execute(SQL["vouched"], versions)}
    resources = {"resources": [table.resource_id for table in changed]}
    accepted = {row.resource_id: row for row in tx.execute(SQL["accepted"], resources)}
    for table in changed:
        assert table.look
        looks, published = history[table.resource_id], []
        if version := vouched.get(table.version_id):  # only what happened to it after its load is in question
            looks = [(look, overruled) for look, overruled in looks if look.version_id == version.id]
            published = [Delivery(version.registered_at, version.row_count)] if version.row_count else []
        published += [Delivery(look.at, look.rows, look.null_shares, overruled) for look, overruled in looks]
        if published and (snapshot := accepted.get(table.resource_id)) and snapshot.taken_at > published[-1].at:
            profile = Profile.from_json(snapshot.profile)
            shares = {column.name: column.values.null_share for column in profile.columns if column.values}
            published.append(
                Delivery(snapshot.taken_at, published[-1].rows if profile.rows is None else profile.rows, shares)
            )
        empty = {name: share for name, share in table.look.null_shares.items() if share > FILLED_BELOW}
        used = {name: share for name, share in empty.items() if _is_used(mart, inputs, table, name)}
        if reasons := check_against_history(
            Delivery(table.look.at, table.look.rows, used), published, ctx.settings.checks
        ):
            name = table.resource_id if table.version_id else str(table.relation)
            yield table.resource_id, message("inputs.table_failed", table=name, reasons=reasons)


def _is_used(mart: Mart, inputs: Inputs, table: InputTable | None, column: str) -> bool:
    """Whether the mart may read the column: in its SQL, through a view, or in a function, which could use any."""
    return (
        bool(inputs.functions)
        or (table is not None and column in table.view_columns)
        or uses_column(mart.template, column)
    )
