"""Tell a record from a total by its labels.

A total names itself in one cell. In the others it repeats what its parts have in common, or says nothing. A record
has values of its own there: a serial number, a date, a code.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from dqops.files.reader.cells import Look, look

_SERIAL_ROWS = 4  # fewer may count up by chance, unless they are in the first column
_SERIAL_SHARE = 0.8
_ALL = r"(?i)^all\b"


@dataclass(frozen=True)
class Label:
    key: str
    digest: int
    look: Look


@dataclass(frozen=True)
class Identity:
    """What a row says of itself, besides its amounts and any word for a total."""

    labels: Sequence[Label]
    serials: Collection[str]
    """The columns in which it continues a numbering."""
    is_worded: bool
    is_full: bool

    def is_record(self, of_parts: Mapping[str, int], explained: Collection[str]) -> bool:
        """Whether the row has values of its own, outside the `explained` columns, such as those that add up.

        `of_parts` sums its parts' digests. If they repeat a label or leave it empty, the sum is a multiple of its own.
        """
        own = [each.look for each in self.labels if each.key not in explained and of_parts[each.key] % each.digest]
        is_numbered = any(key not in explained for key in self.serials)
        if "date" in own:
            return True
        if self.is_worded:
            return self.is_full and (is_numbered or bool(own))
        return is_numbered or len(own) > ("label" in own)  # one label may be Total in any language


class Identities:
    def __init__(self, sample: pl.DataFrame, labels: Sequence[str], numbers: Sequence[str]) -> None:
        self.labels = labels
        self._serials = [key for key in numbers if _counts_up(sample[key], is_first=key == sample.columns[0])]

    def digest(self, rows: pl.DataFrame) -> dict[str, pl.Series]:
        """A hash of each label, or 0 if it is empty."""
        texts = {key: rows[key].str.strip_chars().fill_null("") for key in self.labels}
        return {key: text.hash().cast(pl.Int128).set(text == "", 0) for key, text in texts.items()}

    def read(self, rows: pl.DataFrame, marked: pl.Series, mention: str, required: Sequence[str]) -> list[Identity]:
        """The identity of each marked row. A row is full if it fills the `required` columns."""
        numbered = {key: _continues(rows[key]).filter(marked) for key in self._serials}
        rows = rows.filter(marked)
        digests = self.digest(rows)
        worded = {key: rows[key].str.contains(mention).fill_null(False) for key in self.labels}
        general = {key: worded[key] | rows[key].str.contains(_ALL) for key in self.labels}
        identities = []
        for at, row in enumerate(rows.iter_rows(named=True)):
            labels = [Label(key, digests[key][at], look(row[key])) for key in self.labels if not general[key][at]]
            identities.append(
                Identity(
                    [label for label in labels if label.digest and label.look not in ("empty", "missing")],
                    [key for key in self._serials if numbered[key][at]],
                    is_worded=any(each[at] for each in worded.values()),
                    is_full=all(look(row[key]) != "empty" for key in required),
                )
            )
        return identities


def _read_integers(texts: pl.Series) -> pl.Series:
    return texts.str.strip_chars().cast(pl.Int64, strict=False)


def _counts_up(texts: pl.Series, *, is_first: bool) -> bool:
    """Whether a column numbers its rows, upwards or downwards."""
    numbers = _read_integers(texts).drop_nulls()
    if len(numbers) < (2 if is_first else _SERIAL_ROWS) or not numbers.is_unique().all():
        return False
    return (numbers.diff().abs() == 1).sum() >= (len(numbers) - 1) * _SERIAL_SHARE


def _continues(texts: pl.Series) -> pl.Series:
    """Mark the numbers that are one away from the number above or below."""
    steps = _read_integers(texts).diff().abs() == 1
    return (steps | steps.shift(-1)).fill_null(False)
