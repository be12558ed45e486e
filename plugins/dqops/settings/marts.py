"""Settings of marts and their audit."""

from typing import Annotated

from pydantic import Field

from dqops.settings.switch import Switch

Share = Annotated[float, Field(ge=0, le=1)]


class Coverage(Switch):
    warn_below: Share = 0.6
    """The share of its candidate tables that a macro must keep."""
    critical_below: Share = 0.25
    """The share below which the finding is critical."""


class SourcesChanged(Switch):
    critical_above: Share = 0.25
    """The share of a mart's source tables that must be lost for the finding to be critical."""


class AmountNames(Switch):
    amount_words: tuple[str, ...] = ()
    """More words that name an amount."""
    other_words: tuple[str, ...] = ()
    """More words that show that a column is not one."""
