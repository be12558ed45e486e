"""Settings of marts and their audit."""

from typing import Annotated

from pydantic import Field, PositiveInt

from dqops.settings.switch import ON, Switch
from dqops.settings.yaml_file import Strict

Share = Annotated[float, Field(ge=0, le=1)]


class Coverage(Switch):
    warn_below: Share = 0.6
    critical_below: Share = 0.25


class SourcesChanged(Switch):
    critical_above: Share = 0.25
    """The share of a mart's source tables that must be lost for the finding to be critical."""


class AmountNames(Switch):
    amount_words: tuple[str, ...] = ()
    """More words that name an amount."""
    other_words: tuple[str, ...] = ()
    """More words that show that a column is not one."""


class Keys(Strict):
    reader_roles: tuple[str, ...] = ()
    traffic_sql: str | None = None
    data_age_notice_days: PositiveInt = 90
    build_timeout_minutes: PositiveInt = 60


class Checks(Strict):
    mart_hidden_despite_rows: Switch = ON
    mart_missing: Switch = ON
    mart_built_empty: Switch = ON
    mart_source_coverage: Coverage = Coverage.model_construct()
    mart_sources_changed: SourcesChanged = SourcesChanged.model_construct()
    mart_amount_filter_before_aggregation: AmountNames = AmountNames.model_construct()
    mart_amount_column_is_text: AmountNames = AmountNames.model_construct()
    mart_columns_differ: Switch = ON
