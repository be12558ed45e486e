"""Check results laid out for a terminal, whether just measured or read back."""

from collections.abc import Mapping, Sequence
from textwrap import indent

from dqops.cli._text import printable, table

SHOWN_ROWS = 5
SHOWN_COLUMNS = 7
SHOWN_CHARACTERS = 28


def result_text(
    status: str, severity: str, name: str, reason: str, column: str | None, samples: Sequence[Mapping[str, str | None]]
) -> str:
    label = "warn" if (status, severity) == ("fail", "warning") else status
    lines = [f"{label.upper():<8} {printable(name)}: {printable(reason)}"]
    if samples and samples[0]:
        own = [each for each in (column or "").split(", ") if each in samples[0]]
        names = list(dict.fromkeys([next(iter(samples[0])), *own, *samples[0]]))[:SHOWN_COLUMNS]
        rows = [[_cell(sample[each]) for each in names] for sample in samples[:SHOWN_ROWS]]
        lines.append(indent(table([printable(each) for each in names], rows), " " * 9))
    return "\n".join(lines)


def _cell(value: str | None) -> str:
    if value is None:
        return "NULL"
    return value if len(value) <= SHOWN_CHARACTERS else f"{value[: SHOWN_CHARACTERS - 1]}…"
