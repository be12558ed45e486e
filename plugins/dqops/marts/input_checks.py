"""Find the reasons to hold a mart's build that lie in what it read."""

from dataclasses import dataclass

from dqops.core.context import Context
from dqops.core.database import Tx
from dqops.loading.drift.holds import find_losses
from dqops.marts.definition import Mart
from dqops.marts.holds import MAX_LISTED_LOSSES, is_harmful
from dqops.marts.inputs import Inputs
from dqops.messages import Message, message


@dataclass(frozen=True)
class InputFaults:
    reasons: list[Message]
    """Whole sentences, for `hold_candidate`. It is empty if the inputs are sound."""
    cause: str | None = None
    """The resource that the first reason is about."""


def check_inputs(ctx: Context, tx: Tx, mart: Mart, inputs: Inputs) -> InputFaults:
    """Check a staged build's inputs. `tx` is the build's transaction, and `record_served` has not been called yet."""
    losses = [loss for loss in find_losses(ctx, [mart.id]).get(mart.id, []) if is_harmful(loss, mart)]
    reasons = [message("inputs.loss", resource=loss.resource_id, change=loss.reason) for loss in losses]
    return InputFaults(reasons[:MAX_LISTED_LOSSES], losses[0].resource_id if losses else None)
