"""Decide how far each class of repair may go without a person, from how often it has been right."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, get_args

from dqops.core.context import Context
from dqops.core.database import Tx, lock
from dqops.core.decisions import deciding, record_decision
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.loading.drift.changes import CLASSES, RepairClass
from dqops.messages.errors import failure

SQL = queries("loading/repair/autonomy")

Level = Literal["report", "propose", "apply_known", "apply_broad"]
LEVELS: tuple[Level, ...] = get_args(Level)
REQUIRED_BOUND = 0.95  # the precision that a class must prove before it applies repairs by itself
_Z = 1.959964  # 95%, two-sided


@dataclass(frozen=True)
class Autonomy:
    """One class's level and track record: what people approved or overruled, and its latest calibration."""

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
        """The lower bound of its precision, counting both planted faults and people's decisions."""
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
        """The level in force: the one that was granted, or the one that is earned if that is lower."""
        return min(self.granted, self.earned, key=LEVELS.index)

    def applies(self, tier: str) -> bool:
        return self.level == "apply_broad" or (self.level == "apply_known" and tier == "known")


def wilson_lower_bound(right: int, wrong: int) -> float:
    if not right:
        return 0.0
    spread = _Z * math.sqrt(right * wrong / (right + wrong) + _Z**2 / 4)
    return (right + _Z**2 / 2 - spread) / (right + wrong + _Z**2)


def read_autonomy(tx: Tx) -> dict[RepairClass, Autonomy]:
    return {row[0]: Autonomy(*row) for row in tx.execute(SQL["standing"], {"classes": list(CLASSES)})}


def list_autonomy(ctx: Context) -> list[Autonomy]:
    with ctx.warehouse.read() as tx:
        return list(read_autonomy(tx).values())


def set_level(ctx: Context, user: str, repair_class: RepairClass, level: Level) -> None:
    """Grant a level that the class has earned. The measurement that allowed it is stored with the person's decision."""
    with deciding(ctx, user) as decision:
        decision.lock("autonomy")
        now = read_autonomy(decision.tx)[repair_class]
        if LEVELS.index(level) > LEVELS.index(now.earned):
            if level == "apply_broad":
                raise failure("repair.not_earned_broad", level=level, name=repair_class, bound=now.real_bound)
            raise failure("repair.not_earned", level=level, name=repair_class, bound=now.bound)
        decision.record("set_autonomy", resource_id("class", repair_class), level=level, measured=now, bound=now.bound)
        decision.tx.execute(SQL["set"], {"class": repair_class, "level": level})


def lower_level(tx: Tx, user: str, repair_class: RepairClass) -> Level:
    """Lower a class's level after a revert, so that it applies nothing by itself until a person raises it again."""
    lock(tx, "autonomy")
    level: Level = "propose" if read_autonomy(tx)[repair_class].granted.startswith("apply") else "report"
    tx.execute(SQL["set"], {"class": repair_class, "level": level})
    record_decision(tx, user, "lower_autonomy", resource_id("class", repair_class), level=level)
    return level
