"""Run the contracts that are due. It is no link of the chain, but as a stage its crash becomes a finding."""

from dqops.quality.contracts.dispatch import dispatch
from dqops.stages.runner import Stage

STAGE = Stage.rehearsed("contracts", lambda ctx: ["due"], lambda ctx, _: dispatch(ctx))
