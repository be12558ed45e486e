"""Work out how delimited text is written: its separator, its quotes, and whether its rows begin with row names."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from dqops.core.name_matching import match_key
from dqops.files.reader.cells import Row, is_blank, look, only_labels, typed_columns
from dqops.files.reader.options import Options, Quotes
from dqops.files.reader.records import HEAD_ROWS
from dqops.messages.errors import refusal

_SEPARATORS = "\t;|,"  # on a tie the comma loses, because it also occurs in numbers and prose
_NO_SEPARATOR = "\x1f"
_COLUMN_NAME = re.compile(r"[^\W\d]\w*|[a-z]+(?: [a-z]+){1,2}")  # a title has capitals and several words


@dataclass(frozen=True)
class Dialect:
    separator: str | None
    """None for a single column."""
    quotes: Quotes = "double"
    padded: bool = False
    """Whether quoted fields have a space before them, as in `a, "b"`."""
    row_names: bool = False
    """Whether the header lacks a name for the first field, as R writes it."""

    def parse(self, lines: Iterable[str]) -> Iterator[list[str]]:
        """Parse records strictly. After a `csv.Error` the iterator goes on with the next line."""
        escaped = self.quotes == "backslash"
        return csv.reader(
            map(self._keep_plain_backslashes, lines) if escaped else lines,
            delimiter=self.separator or _NO_SEPARATOR,
            skipinitialspace=self.padded,
            quoting=csv.QUOTE_NONE if self.quotes == "none" else csv.QUOTE_MINIMAL,
            escapechar="\\" if escaped else None,
            strict=True,
        )

    def split_loosely(self, line: str) -> list[str] | None:
        """Split a line whose quotes are part of its values, as in `"Blue" mug`. None if that is not what they are."""
        separator = self.separator or _NO_SEPARATOR
        mark = re.escape(separator)
        field = rf'{mark}{" *" * self.padded}(?:"((?:[^"]|"")*)" *(?={mark}|$)|((?:"[^"]*")?[^{mark}]*))'
        fields = re.findall(field, separator + line.rstrip("\n"))
        if any(bare.startswith('"') and (bare.count('"') == 1 or '\\"' in bare) for _, bare in fields):
            return None
        return [quoted.replace('""', '"') or bare for quoted, bare in fields]

    def swallows_rows(self, lines: Sequence[str], record: Row) -> bool:
        """Whether each line of one record is a whole row by itself, so that its quotes were never meant as a pair."""
        if not self.separator or len(record) < 2:
            return False
        # In prose, a space follows the mark.
        marks = re.compile(re.escape(self.separator) + ("" if self.padded or self.separator == "\t" else "(?! )"))
        filled = [line for line in lines if line.strip()]
        return len(filled) > 1 and all(len(marks.findall(line)) >= len(record) - 1 for line in filled)

    def _keep_plain_backslashes(self, line: str) -> str:
        r"""Double the backslashes that escape nothing, as in `C:\data`. The `csv` module would drop them."""
        return re.sub(
            r"\\(.)", lambda pair: pair[0] if pair[1] in f'\\"{self.separator or ""}' else "\\" + pair[0], line
        )


def detect_dialect(sample: str, options: Options) -> Dialect:
    lines = [line + "\n" for line in sample.split("\n")]
    separator = options.separator or _detect_separator(lines[:HEAD_ROWS], options)
    dialect = Dialect(separator, options.quotes or "double")
    dialect = replace(dialect, padded=f'{separator} "' in sample and f'{separator or ""}"' not in sample)
    escaped = replace(dialect, quotes="backslash")
    if not options.quotes and '\\"' in sample and _count_errors(escaped, lines) < _count_errors(dialect, lines):
        dialect = escaped
    return replace(dialect, row_names=options.header_rows > 0 and _has_row_names(lines[:HEAD_ROWS], separator))


def _count_errors(dialect: Dialect, lines: Sequence[str]) -> int:
    records, errors = dialect.parse(lines), 0
    while True:
        try:
            list(records)
        except csv.Error:
            errors += 1
        else:
            return errors


def _has_row_names(lines: Sequence[str], separator: str | None) -> bool:
    """Whether quoted names head rows that have one field more, and begin with distinct quoted names of their own."""
    if not separator or not lines[0].startswith('"'):
        return False
    header, *rows = filter(None, csv.reader(lines, delimiter=separator))
    rows = rows[:-1] if len(rows) > 20 else rows  # the sample may end inside a row
    if {len(row) for row in rows} != {len(header) + 1} or not any(row[-1] for row in rows):
        return False
    firsts = [row[0] for row in rows]
    if not lines[1].startswith('"') or len(set(firsts)) < len(firsts) or not only_labels(header):
        return False
    # After a comma, the field too many may be a number's decimals.
    return separator != "," or firsts == [str(number) for number in range(1, len(rows) + 1)]


def _detect_separator(lines: list[str], options: Options) -> str | None:
    """The separator that splits most lines, and most evenly. None for a single column."""
    if declared := re.match(r'"?sep=(.)"?\n', lines[0]):
        return declared[1]
    sample = "".join(lines)
    scores = {mark: _score_separator(lines, mark) for mark in _SEPARATORS if mark in sample}
    best = max(scores, key=scores.__getitem__, default=None)
    if best == "," and (rival := next((mark for mark in "\t;|" if _has_decimal_commas(lines, mark)), None)):
        return rival
    return best if best and scores[best][0] and not _is_one_column(lines, best, options) else None


def _has_decimal_commas(lines: list[str], separator: str) -> bool:
    """Whether this separator splits the lines into names and rows in which every comma is inside a number.

    The comma would otherwise win by a title that happens to hold one.
    """
    names, *rows = [line for line in lines if separator in line] or [""]
    if len(rows) * 2 < sum(not line.isspace() for line in lines) or not only_labels(names.split(separator)):
        return False
    cells = (cell for row in rows for cell in row.split(separator) if "," in cell)
    return all(look(cell) == "number" for cell in cells)


def _split(lines: list[str], separator: str) -> list[Row]:
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [row for row in rows if len(row) > 1 or not is_blank(row)]


def _score_separator(lines: list[str], separator: str) -> tuple[int, int]:
    """Score a separator by how many lines it splits and how evenly, and then by the usual number of fields."""
    rows = _split(lines, separator)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0, 0
    [(width, even)] = widths.most_common(1)
    is_name = len(rows[0]) == 1 or f"{separator} " in lines[0]  # such as `Price, net`
    if is_name and widths.total() * 2 < len(rows) + (len(rows[0]) > 1) and (width == 2 or even == 1):
        return 0, 0
    return widths.total() + even, width


def _is_one_column(lines: list[str], separator: str, options: Options) -> bool:
    """Whether a first line without the separator names a column whose values hold it, and is no title.

    Raises a `Refusal` if it could be either.
    """
    first, *rest = _split(lines, separator)
    split = [row for row in rest if len(row) > 1]
    name = (first[0] or "").strip()
    if len(first) > 1 or not split or not lines[1].strip() or not _COLUMN_NAME.fullmatch(name):
        return False
    if options.header_row:
        return options.header_row == options.header_rows == 1
    if options.expected:
        return match_key(name) in map(match_key, options.expected)
    if only_labels(split[0]) and typed_columns(split[1:]):
        return False
    is_even = len({len(row) for row in rest}) == 1
    if is_even and len(rest) > 1 and only_labels(rest[0]) and f"{separator} " not in lines[1]:
        raise refusal("reader.title_or_name", separator=repr(separator))
    return len(split[0]) == 2 or len({len(row) for row in split}) > 1
