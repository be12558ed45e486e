"""Hold each mart to what its file declares, and each mart and watched relation to its own history."""

from dqops.marts.expectations.sweep import examine, list_resources, record
from dqops.stages.runner import Stage

STAGE = Stage("expectations", units=list_resources, plan=examine, apply=record, batch_size=100)
