"""How far each class of repair may go without a person. Trust is earned by measurement, one class at a time."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, get_args

from dqops.core.context import Context
from dqops.core.database import Tx, lock
from dqops.core.decisions import record_decision
from dqops.core.queries import queries
from dqops.loading.drift.changes import CLASSES, RepairClass
from dqops.messages.errors import failure

SQL = queries("loading/repair/autonomy")

Level = Literal["report", "propose", "apply_known", "apply_broad"]
LEVELS: tuple[Level, ...] = get_args(Level)
REQUIRED_BOUND = 0.95
_Z = 1.959964  # 95%, two-sided


@dataclass(frozen=True)
class Autonomy:
    """`planted_*` are of the latest calibration. `approved` and `overruled` count what people decided."""

    repair_class: RepairClass
    granted: Level
    approved: int
    overruled: int
    planted: int
    planted_repaired: int
    planted_wrong: int
    calibrated_at: datetime | None

    @property
    def bound(self) -> float:
        return wilson_lower_bound(self.approved + self.planted_repaired, self.overruled + self.planted_wrong)

    @property
    def real_bound(self) -> float:
        return wilson_lower_bound(self.approved, self.overruled)

    @property
    def earned(self) -> Level:
        if self.bound < REQUIRED_BOUND:
            return "propose"
        return "apply_broad" if self.real_bound >= REQUIRED_BOUND else "apply_known"

    @property
    def level(self) -> Level:
        """What was granted, for as long as the measurement supports it."""
        return min(self.granted, self.earned, key=LEVELS.index)

    def applies(self, tier: str) -> bool:
        return self.level == "apply_broad" or (self.level == "apply_known" and tier == "known")


def wilson_lower_bound(right: int, wrong: int) -> float:
    trials = right + wrong
    if not right:
        return 0.0
    spread = _Z * math.sqrt(right * wrong / trials + _Z**2 / 4)
    return (right + _Z**2 / 2 - spread) / (trials + _Z**2)


def autonomy_of(tx: Tx) -> dict[RepairClass, Autonomy]:
    return {row[0]: Autonomy(*row) for row in tx.execute(SQL["standing"], {"classes": list(CLASSES)})}


def list_autonomy(ctx: Context) -> list[Autonomy]:
    with ctx.warehouse.read() as tx:
        return list(autonomy_of(tx).values())


def set_level(ctx: Context, user: str, repair_class: RepairClass, level: Level) -> None:
    """Only a person calls this, and the measurement that allowed it is kept with their decision."""
    with ctx.warehouse.change() as tx:
        if ctx.persist:
            lock(tx, "autonomy")
        now = autonomy_of(tx)[repair_class]
        if LEVELS.index(level) > LEVELS.index(now.earned):
            if level == "apply_broad":
                raise failure("repair.not_earned_broad", level=level, name=repair_class, bound=now.real_bound)
            raise failure("repair.not_earned", level=level, name=repair_class, bound=now.bound)
        if ctx.persist:
            tx.execute(SQL["set"], {"class": repair_class, "level": level})
            record_decision(
                tx, user, "set_autonomy", f"class::{repair_class}", level=level, measured=now, bound=now.bound
            )


def lower(tx: Tx, user: str, repair_class: RepairClass) -> Level:
    """After a revert the class applies nothing by itself, until a person raises it again."""
    lock(tx, "autonomy")
    level: Level = "propose" if autonomy_of(tx)[repair_class].granted.startswith("apply") else "report"
    tx.execute(SQL["set"], {"class": repair_class, "level": level})
    record_decision(tx, user, "lower_autonomy", f"class::{repair_class}", level=level)
    return level
