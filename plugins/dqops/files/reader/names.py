"""Turn header cells into column names that PostgreSQL accepts and that a person recognises."""

import re
from collections import Counter
from collections.abc import Sequence

from dqops.core.name_matching import tidy

ROW = "_row"
"""The column that holds the row number a spreadsheet shows."""

_MAX_BYTES = 63  # PostgreSQL's limit on a name
_RESERVED = frozenset({ROW, "tableoid", "xmin", "xmax", "cmin", "cmax", "ctid"})
_PLACEHOLDER = re.compile(r"(?:col_|column[_ ]?|unnamed:?[_ ]?|field_|_duplicated_|_c|\.\.\.)\d+|", re.IGNORECASE)


def is_placeholder(name: str) -> bool:
    """Whether a program made the name up, as in `col_3` or `Unnamed: 3`."""
    return bool(_PLACEHOLDER.fullmatch(name.strip()))


def column_names(labels: Sequence[str | None]) -> tuple[str, ...]:
    """Distinct names of at most 63 bytes: `col_3` for an empty third label, `total_2` for a second `total`."""
    wanted = [tidy(label) or f"col_{number}" for number, label in enumerate(labels, 1)]
    beginnings = Counter(_first_bytes(label, _MAX_BYTES) for label in set(wanted))
    wanted = [_shorten(label, keep_end=beginnings[_first_bytes(label, _MAX_BYTES)] > 1) for label in wanted]
    taken = set(wanted) | _RESERVED
    used = set(_RESERVED)
    names = []
    for label in wanted:
        name = _add_number(label, taken) if label in used else label
        used.add(label)
        taken.add(name)
        names.append(name)
    return tuple(names)


def _shorten(label: str, *, keep_end: bool) -> str:
    """Cut the label to fit. `keep_end` cuts its middle instead, for long labels that differ only at their end."""
    if keep_end and len(label.encode()) > _MAX_BYTES:
        return _first_bytes(label, 16) + "~" + label.encode()[-46:].decode(errors="ignore")
    return _first_bytes(label, _MAX_BYTES).rstrip()


def _add_number(label: str, taken: set[str]) -> str:
    number = 2
    while (name := f"{_first_bytes(label, _MAX_BYTES - 1 - len(str(number)))}_{number}") in taken:
        number += 1
    return name


def _first_bytes(text: str, size: int) -> str:
    return text.encode()[:size].decode(errors="ignore")
