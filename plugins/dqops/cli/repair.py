"""Review, approve and revert repairs, and decide how far they may go by themselves."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, get_args

import click

from dqops.cli._invocation import Invocation, with_invocation
from dqops.cli._text import printable, table
from dqops.loading.drift.changes import CLASSES, RepairClass
from dqops.loading.repair import calibration, decisions
from dqops.loading.repair.autonomy import LEVELS, REQUIRED_BOUND, Level, list_autonomy, set_level
from dqops.loading.repair.records import RepairStatus, get_repair, list_repairs

command = click.Group("repair")
repair_id = click.argument("repair_id", metavar="ID", type=int)
reason = click.option("--reason", help="Why, for the audit.")


@command.command("list")
@click.option("--status", type=click.Choice(get_args(RepairStatus)))
@with_invocation
def list_(cli: Invocation, status: RepairStatus | None) -> None:
    """Every repair, the latest first."""
    repairs = list_repairs(cli.context(), status)
    rows = ((each.id, each.resource, each.repair_class, each.status, each.reason) for each in repairs)
    text = table(("id", "resource", "class", "status", "reason"), rows, "No repairs.")
    cli.report({"repairs": [_document(each) for each in repairs]}, text)


@command.command()
@repair_id
@with_invocation
def show(cli: Invocation, repair_id: int) -> None:
    """The table before and after, and what the verifier found."""
    repair = get_repair(cli.context(), repair_id)
    title = f"Repair {repair.id} of {repair.resource} version {repair.version}: {repair.repair_class}, {repair.status}"
    blocks = [printable(" ".join(filter(None, [f"{title}.", repair.reason])))]
    if verification := repair.verification:
        blocks += [
            "Before\n" + _grid(repair.old_columns, verification["rows_before"]),
            f"After, {verification['rows']:,} rows\n" + _grid(repair.new_columns, verification["rows_after"]),
        ]
        if verification["scores"]:
            rows = (
                (each["column"], f"{each['before']:.2f}", f"{each['after']:.2f}") for each in verification["scores"]
            )
            scores = table(("column", "before", "after"), rows)
            blocks.append(f"Similarity to version {repair.reference_version}\n{scores}")
    cli.report(_document(repair), "\n\n".join(blocks))


@command.command()
@repair_id
@with_invocation
def approve(cli: Invocation, repair_id: int) -> None:
    """Verify a repair again, and make it live."""
    hold = decisions.approve(cli.context(), cli.user, repair_id)
    text = f"Repair {repair_id} is applied. `dqops run retry` rebuilds its marts now; so will the next chain run."
    if hold:
        text = f"Repair {repair_id} is applied, but its result is held. `dqops hold show {hold.id}` says why."
    cli.confirm(text, id=repair_id, status="applied", hold=hold and hold.id)


@command.command()
@repair_id
@reason
@with_invocation
def reject(cli: Invocation, repair_id: int, reason: str | None) -> None:
    """Say that a repair is wrong."""
    decisions.reject(cli.context(), cli.user, repair_id, reason)
    cli.confirm(f"Repair {repair_id} is rejected.", id=repair_id, status="rejected")


@command.command()
@repair_id
@reason
@with_invocation
def revert(cli: Invocation, repair_id: int, reason: str | None) -> None:
    """Go back to the version that was live before a repair."""
    done = decisions.revert(cli.context(), cli.user, repair_id, reason)
    sentences = [
        f"Repair {repair_id} is reverted.",
        f"Version {done.live_version} is live." if done.live_version else "No version is live.",
        done.marts and f"The retry stage will rebuild {', '.join(done.marts)}.",
        done.level and f"Its class is now at the level {done.level}.",
    ]
    cli.confirm(" ".join(map(str, filter(None, sentences))), id=repair_id, status="reverted", **vars(done))


@command.command()
@click.argument("repair_class", metavar="CLASS", type=click.Choice(CLASSES))
@click.option(
    "--planted", type=click.IntRange(1, 10_000), help="How many faults. By default 100, or up to 300 if needed."
)
@with_invocation
def calibrate(cli: Invocation, repair_class: RepairClass, planted: int | None) -> None:
    """Plant a class's fault, and near misses, in scratch copies of your tables, and record how the repair does."""
    result = calibration.calibrate(cli.context(), cli.user, repair_class, planted)
    rates = {"precision": result.precision, "recall": result.recall, "lower_bound": result.bound}
    text = (
        f"Planted {result.planted} faults and {result.near_misses} near misses in copies of {result.tables} tables.\n"
        f"Repaired exactly: {result.repaired} (recall {result.recall:.3f}). Repaired wrongly: {result.wrong}.\n"
        f"The 95% lower bound of precision is {result.bound:.3f}; apply_known needs {REQUIRED_BOUND}."
    )
    cli.report(_document(result) | rates | {"basis": "planted", "persist": cli.persist}, text)


@command.command()
@click.argument("repair_class", metavar="[CLASS", type=click.Choice(CLASSES), required=False)
@click.argument("level", metavar="LEVEL]", type=click.Choice(LEVELS), required=False)
@with_invocation
def autonomy(cli: Invocation, repair_class: RepairClass | None, level: Level | None) -> None:
    """Show each class's level and measurement, or set one class's level."""
    ctx = cli.context()
    if repair_class and level:
        set_level(ctx, cli.user, repair_class, level)
        cli.confirm(f"{repair_class} is at the level {level}.", level=level, **{"class": repair_class})
        return
    classes = [each for each in list_autonomy(ctx) if repair_class in (None, each.repair_class)]
    fields = attrgetter("repair_class", "level", "approved", "overruled", "planted_repaired", "planted_wrong")
    rows = ((*fields(each), f"{each.bound:.3f}") for each in classes)
    header = ("class", "level", "approved", "overruled", "planted: right", "wrong", "lower bound")
    documents = [_document(each) | {"level": each.level, "lower_bound": each.bound} for each in classes]
    cli.report({"classes": documents}, table(header, rows))


def _document(value: object) -> dict[str, Any]:
    return {"class" if key == "repair_class" else key: field for key, field in vars(value).items()}


def _grid(names: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Lay rows out under their column names. The names go in as a row, because a header would be upper-cased."""
    return table([str(number) for number in range(1, len(names) + 1)], [names, *rows])
