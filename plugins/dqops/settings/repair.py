"""Settings of drift, repair and LLM calls."""

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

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


class LLMSettings(Strict):
    max_calls_per_run: NonNegativeInt = 20
    max_tokens_per_run: NonNegativeInt = 100_000
    timeout_seconds: PositiveFloat = 60
