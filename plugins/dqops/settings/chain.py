"""Settings of the chain: what starts it, how it fans out, and when it counts as silent."""

from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, PositiveFloat, PositiveInt

from dqops.settings.switch import Switch
from dqops.settings.yaml_file import Strict


def _validate_cron(expression: str) -> str:
    from croniter import croniter  # slow to import, and most projects keep the default

    if not croniter.is_valid(expression):
        raise ValueError("is not a cron expression, such as '0 6 * * *'")
    return expression


def _validate_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("is not a time zone, such as Europe/Madrid") from None
    return name


Cron = Annotated[str, AfterValidator(_validate_cron)]
Zone = Annotated[str, AfterValidator(_validate_zone)]


class Schedule(Strict):
    cron: Cron = "0 6 * * *"
    """When the chain starts."""
    timezone: Zone = "UTC"
    """The zone of `cron`, and of marts, rules and files."""
    assets: tuple[str, ...] = ()
    """Airflow assets, by name or URI. An update of any of them starts the chain, and the clock does not."""


class Silence(Switch):
    grace_hours: PositiveFloat = 4
    """How late the chain may be."""


class Scale(Strict):
    units_per_task: PositiveInt = 250
    """How many sources or relations make a task worth starting."""
    max_tasks: PositiveInt = 16
    """The most tasks that one sweep is split into."""
