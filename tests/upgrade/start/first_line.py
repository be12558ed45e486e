"""A parser that takes the first line for the header, whatever it is."""

import csv


def parse(path):
    with path.open(encoding="utf-8", newline="") as file:
        yield from csv.reader(file)
