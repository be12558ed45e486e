"""The outbox is in the warehouse. When the alert stage itself cannot run, the channels are told without it."""

import logging
from pathlib import Path

from dqops.core.context import Clients
from dqops.messages import message
from dqops.messages.errors import DqopsError, describe
from dqops.settings import settings_or_defaults

log = logging.getLogger(__name__)


def announce_outage(root: Path, clients: Clients, cause: Exception) -> bool:
    """Tell each channel that is not someone's own. Returns whether any took the message."""
    settings = settings_or_defaults(root)
    text = message("alerts.outage", error=describe(cause)).text(settings.language)
    told = False
    for name, destination in settings.alerts.destinations.items():
        try:
            if destination.is_general and (channel := clients.channel(destination)):
                channel.send(text)
                told = True
        except DqopsError as error:
            log.error("The outage could not be announced to %s. %s", name, error)
    return told
