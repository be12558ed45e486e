"""Labels, numbers, times and stored messages, in the reader's language."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from markupsafe import Markup

from dqops.findings.redaction import without_values
from dqops.messages import CATALOGS, Language, Message, catalog, message

UNITS = (("days", 86_400), ("hours", 3600), ("minutes", 60))
NOTHING = "—"
# The message code of each word of the board, from all of its catalogs.
WORDS = {key: f"{path.stem}.{key}" for path in CATALOGS.glob("board*.toml") for key in catalog(path.stem)}


@dataclass(frozen=True)
class Wording:
    language: Language
    sees_values: bool

    def text(self, key: str, /, **params: object) -> str:
        return Message(WORDS[key], params).text(self.language)

    def label(self, group: str, word: str) -> str:
        """Translate a stored word, such as a status. A word that the catalog lacks is shown as it is."""
        key = f"{group}_{word}"
        return self.text(key) if key in WORDS else word.replace("_", " ")

    def message_html(self, stored: Mapping[str, Any] | Message | None) -> Markup:
        return _mark_up_code(self._for_reader(stored).text(self.language)) if stored else Markup()

    def remedy(self, stored: Mapping[str, Any] | Message | None, resource: str = "RESOURCE") -> Markup:
        return _mark_up_code(self._for_reader(stored).remedy(self.language, resource)) if stored else Markup()

    def number(self, value: float | None, decimals: int = 0) -> str:
        if value is None:
            return NOTHING
        rounded = round(value, decimals)
        plain = int(rounded) if rounded == int(rounded) else rounded
        return message("board.number", value=plain).text(self.language)

    def day(self, moment: datetime) -> str:
        return self.text("day", day=moment.day, month=self.text("months").split()[moment.month - 1])

    def when(self, moment: datetime | None) -> Markup:
        """How long ago, or how soon, with the exact time on hover."""
        if moment is None:
            return Markup(NOTHING)
        seconds = (datetime.now(UTC) - moment).total_seconds()
        text = self.text("now")
        for unit, size in UNITS:
            if abs(seconds) >= 2 * size:  # so that the unit is always plural
                span = self.text(unit, count=int(abs(seconds) // size))
                text = self.text("ago" if seconds > 0 else "ahead", span=span)
                break
        exact = f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
        return Markup('<time datetime="{}" title="{}">{}</time>').format(moment.isoformat(), exact, text)

    def _for_reader(self, stored: Mapping[str, Any] | Message) -> Message:
        original = stored if isinstance(stored, Message) else Message(stored["code"], stored["params"])
        return original if self.sees_values else without_values(original)


def _mark_up_code(text: str) -> Markup:
    """Escape a message, and turn the parts between backticks into `<code>`."""
    parts = text.split("`")
    if len(parts) % 2 == 0:
        return Markup.escape(text)
    return Markup().join(Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in enumerate(parts))
