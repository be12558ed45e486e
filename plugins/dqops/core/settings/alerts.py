"""Settings of alerts."""

from pydantic import PositiveInt

from dqops.core.yaml_file import Strict


class Alerts(Strict):
    max_per_run: PositiveInt = 5


class Keys(Strict):
    alerts: Alerts = Alerts.model_construct()
