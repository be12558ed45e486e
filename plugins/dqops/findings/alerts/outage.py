"""Tell the channels that the alert stage cannot run. This bypasses the outbox, which is in the warehouse."""

import logging
from pathlib import Path

from dqops.core.context import Clients
from dqops.messages import message
from dqops.messages.errors import DqopsError, describe
from dqops.settings import settings_or_defaults

log = logging.getLogger(__name__)


def announce_outage(root: Path, clients: Clients, cause: Exception) -> bool:
    """Send to each channel that has no owner or resource filter. Return whether any accepted the message."""
    settings = settings_or_defaults(root)
    text = message("alerts.outage", error=describe(cause)).text(settings.language)
    was_sent = False
    for name, destination in settings.alerts.destinations.items():
        try:
            if destination.is_general and (channel := clients.channel(destination)):
                channel.send(text)
                was_sent = True
        except DqopsError as error:
            log.error("The outage could not be announced to %s. %s", name, error)
    return was_sent
