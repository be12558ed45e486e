"""Tell the channels that the alert stage cannot run. This bypasses the outbox, which is in the warehouse."""

import logging
from collections.abc import Mapping
from pathlib import Path

from dqops.core.context import Clients
from dqops.messages import message
from dqops.messages.errors import DqopsError, describe
from dqops.settings import settings_or_defaults
from dqops.settings.alerts import Alerts, Destination
from dqops.settings.yaml_file import YamlFile

log = logging.getLogger(__name__)


def announce_outage(root: Path, clients: Clients, cause: Exception) -> bool:
    """Send to the channels with no owner or resource filter, or else to the others. Return whether any accepted."""
    text = message("alerts.outage", error=describe(cause)).text(settings_or_defaults(root).language)
    destinations = _read_alerts(root).destinations
    general = {name: each for name, each in destinations.items() if each.is_general}
    others = {name: each for name, each in destinations.items() if not each.is_general}
    return _send_to_each(clients, general, text) or _send_to_each(clients, others, text)


def _read_alerts(root: Path) -> Alerts:
    """Read the settings of alerts alone, since a mistake elsewhere in the file may be the outage."""
    try:
        return Alerts.model_validate(YamlFile.read(root / "dqops.yaml").data["alerts"])
    except (DqopsError, OSError, LookupError, TypeError, ValueError):
        return Alerts()


def _send_to_each(clients: Clients, destinations: Mapping[str, Destination], text: str) -> bool:
    was_sent = False
    for name, destination in destinations.items():
        try:
            if channel := clients.channel(destination):
                channel.send(text[: destination.length_limit])
                was_sent = True
        except DqopsError as error:
            log.error("The outage could not be announced to %s. %s", name, error)
    return was_sent
