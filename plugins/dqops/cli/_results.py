"""Check results laid out for a terminal, whether just measured or read back."""

from collections.abc import Mapping, Sequence
from textwrap import indent

from dqops.cli._text import printable, table, truncate

SHOWN_ROWS = 5
SHOWN_COLUMNS = 7
SHOWN_CHARACTERS = 28


def result_text(
    status: str, severity: str, name: str, reason: str, column: str | None, samples: Sequence[Mapping[str, str | None]]
) -> str:
    label = "warn" if (status, severity) == ("fail", "warning") else status
    lines = [f"{label.upper():<8} {printable(name)}: {printable(reason)}"]
    if samples and samples[0]:
        columns = list(samples[0])
        checked = [each for each in (column or "").split(", ") if each in columns]
        names = list(dict.fromkeys([columns[0], *checked, *columns]))[:SHOWN_COLUMNS]  # the first is usually the key
        rows = [[cell_text(sample[each]) for each in names] for sample in samples[:SHOWN_ROWS]]
        lines.append(indent(table(names, rows), " " * 9))
    return "\n".join(lines)


def cell_text(value: str | None) -> str:
    return "NULL" if value is None else truncate(value, SHOWN_CHARACTERS)
