"""Any Airflow notifier as an alert channel."""

import html
import inspect
import logging
import pkgutil
import re
import traceback
from smtplib import SMTPDataError

from airflow.providers.common.compat.sdk import redact
from airflow.sdk import BaseNotifier

from dqops.messages.errors import failure, refusal
from dqops.settings.alerts import Destination

log = logging.getLogger(__name__)

TEXT_ARGUMENTS = ("text", "html_content", "message", "message_body", "body", "content")
DISCORD_PING = re.compile(r"@(?=everyone|here)|(?<=<)@")


class NotifierChannel:
    def __init__(self, path: str, destination: Destination) -> None:
        try:
            self.notifier = pkgutil.resolve_name(path)
        except (ImportError, AttributeError) as error:
            raise failure("alerts.notifier_missing", notifier=path, error=str(error)) from None
        if not (inspect.isclass(self.notifier) and issubclass(self.notifier, BaseNotifier)):
            raise failure("alerts.not_a_notifier", notifier=path)
        parameters = inspect.signature(self.notifier).parameters
        text_argument = destination.text_argument or next((name for name in TEXT_ARGUMENTS if name in parameters), None)
        if text_argument is None:
            raise failure("alerts.no_text_argument", notifier=path)
        self.path, self.text_argument, self.is_discord = path, text_argument, destination.is_discord
        defaults = {"subject": "dqops: new findings"} if "subject" in parameters else {}
        self.arguments = {**defaults, **destination.arguments}

    def send(self, text: str) -> None:
        try:
            # Calling the notifier itself would render the findings' text as a Jinja template.
            self.notifier(**self.arguments, **{self.text_argument: self._escape(text)}).notify({})
        except Exception as error:
            # A provider's error may quote a webhook's address. Airflow masks that in a task's log, but neither in a
            # finding nor in the copy of a logged exception that its worker prints.
            log.error("The notifier %s failed:\n%s", self.path, redact(traceback.format_exc()))
            # Providers share no error for "not this text", so any error but the network's may be that.
            is_unreachable = isinstance(error, OSError) and not isinstance(error, SMTPDataError)
            make_error = failure if is_unreachable else refusal
            raise make_error("alerts.notifier_failed", notifier=self.path, exception=type(error).__name__) from None

    def _escape(self, text: str) -> str:
        if "html" in self.text_argument:
            return f'<div style="white-space: pre-wrap">{html.escape(text)}</div>'
        if self.is_discord:
            return DISCORD_PING.sub("\N{FULLWIDTH COMMERCIAL AT}", text)
        return html.escape(text, quote=False) if "slack" in self.path.lower() else text  # <!channel> would ping
