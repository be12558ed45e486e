"""Hold each mart to what its file declares, and each mart and watched relation to its own history."""

from dqops.core.stage import Stage
from dqops.expectations.sweep import examine, record, resources

STAGE = Stage("expectations", units=resources, plan=examine, apply=record, batch_size=100)
