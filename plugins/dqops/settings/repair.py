"""Settings of drift, repair and LLM calls."""

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from dqops.settings.yaml_file import Strict


class Drift(Strict):
    sample_seconds: NonNegativeFloat = 30
    """How long each batch of 1,000 resources may spend on sampling the tables that have no usable statistics."""
    keep_days: PositiveInt = 400
    """How long a snapshot that nothing needs is kept."""


class RepairSettings(Strict):
    recurrence_days: PositiveInt = 30
    """How far back breaks with one signature are counted."""
    recurrence_threshold: PositiveInt | None = None
    """A signature seen in this many resources also goes to the code lane. Unset, recurrence is only reported."""
    use_model: bool = False
    """Whether a language model may propose repairs. It also needs consent."""


class LLMSettings(Strict):
    max_calls_per_run: NonNegativeInt = 20
    """For one DAG run or one command, across its parallel tasks."""
    max_tokens_per_run: NonNegativeInt = 100_000
    """Input and output together. A call that could pass it is not made."""
    timeout_seconds: PositiveFloat = 60
    """The time limit of one call."""
