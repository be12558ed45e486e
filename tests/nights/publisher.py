"""Make the files that a publisher delivers, good and bad."""

from dataclasses import replace
from decimal import Decimal
from itertools import count

from nights.oracle import File

REGIONS = ("north", "south", "east", "west", "centre")
COLUMNS = ("amount", "importe", "value")
POWERS = (0, 3, 5)
FAULTS = ("at_a_row", "mid_value", "error_tail", "renamed", "rescaled", "renamed_and_rescaled", "missing")
FEWEST_ROWS, MOST_ROWS, CUT_ROWS = 60, 68, 22


class Publisher:
    def __init__(self, random):
        self.random, self.serials, self.books = random, count(1), {}

    def make_good(self, book, form=("amount", 0)):
        """Export a book of sales. Between two exports its first row and a few others are corrected."""
        rows = self.books.setdefault(book, [self._make_row(number) for number in range(MOST_ROWS)])
        for number in (0, *self.random.sample(range(MOST_ROWS), 3)):
            rows[number] = self._make_row(number)
        column, power = form
        kept = rows[: self.random.randint(FEWEST_ROWS, MOST_ROWS)]
        scaled = tuple((key, region, f"{amount * 10**power:.2f}") for key, region, amount in kept)
        return File(scaled, next(self.serials), column, power)

    def make_bad(self, book, form, fault):
        column, power = form
        if "renamed" in fault:
            column = self.random.choice([name for name in COLUMNS if name != column])
        if "rescaled" in fault:
            power = self.random.choice([other for other in POWERS if other != power])
        file = self.make_good(book, (column, power))
        *rows, (key, region, amount) = file.rows
        cuts = {
            "at_a_row": rows[:CUT_ROWS],
            "mid_value": [*rows, (key, region, amount[:-1])],
            "error_tail": rows,
        }
        if fault in cuts:
            return replace(file, rows=tuple(cuts[fault]), cut=fault)
        return None if fault == "missing" else file

    def _make_row(self, number):
        return f"S-{number:03}", REGIONS[number % len(REGIONS)], Decimal(self.random.randint(10_000, 90_000)) / 100


def list_visible_faults(source):
    """Leave out the faults that the manual says cannot be told from good data, after this source's history."""
    cuts = [file.cut for file in source.rights]
    hidden = {
        "at_a_row": not cuts or cuts[-1] == "at_a_row" or cuts.count("at_a_row") > 1,
        "mid_value": cuts[-2:] in (["mid_value"], ["mid_value"] * 2),
    }
    return [fault for fault in FAULTS if not hidden.get(fault)]
