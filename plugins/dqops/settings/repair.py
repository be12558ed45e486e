"""Settings of drift, repair and the model port."""

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from dqops.settings.switch import ON, Switch
from dqops.settings.yaml_file import Strict


class Drift(Strict):
    sample_seconds: NonNegativeFloat = 30
    """How long each batch of 1,000 resources may spend on sampling the tables that have no usable statistics."""
    keep_days: PositiveInt = 400


class RepairSettings(Strict):
    recurrence_days: PositiveInt = 30
    recurrence_threshold: PositiveInt | None = None
    """A signature seen in this many resources also goes to the code lane. Unset, recurrence is only reported."""
    use_model: bool = False


class ModelSettings(Strict):
    max_calls_per_run: NonNegativeInt = 20
    max_tokens_per_run: NonNegativeInt = 100_000
    timeout_seconds: PositiveFloat = 60


class Keys(Strict):
    drift: Drift = Drift.model_construct()
    repair: RepairSettings = RepairSettings.model_construct()
    keep_raw_versions: PositiveInt | None = None
    """How many of each resource's latest versions keep their table. Unset, all do."""
    model: ModelSettings = ModelSettings.model_construct()


class Checks(Strict):
    schema_drift: Switch = ON
    semantic_drift: Switch = ON
    parser_regression: Switch = ON
    mart_held: Switch = ON
    repair_waiting: Switch = ON
    code_lane: Switch = ON
