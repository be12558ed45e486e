"""The Reader, repair, drift and profiles read every spelling alike."""

import random
import subprocess
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal

import polars as pl
import pytest

from dqops.files.reader import notation
from dqops.files.reader.cells import look
from dqops.files.reader.notation_sql import steps_sql
from dqops.files.reader.spellings import SHORTCUTS, SPELLINGS
from dqops.loading.drift.similarity import NUMBER, form_of
from dqops.loading.repair.casts import casts_to
from dqops.sql.names import literal_array

SAMPLES = 600
AMOUNTS = ["{}", " {}\t", "+{}", "${}", "£ {}", "{}\xa0€"]
NEGATIVE_AMOUNTS = ["-{}", "\u2212{}", "({})", "(${})", "-${}", "$-{}", "{}-", "{}- €"]
DAYS = ["{y}-{m:02}-{d:02}", "{y}/{m}/{d}", "{y}{m:02}{d:02}", "{d} {name} {y}", "{d}-{name}-{yy}", "{name} {d}, {y}"]
DAYS_BY_ORDER = {"dmy": ["{d}/{m}/{y}", "{d:02}.{m:02}.{yy}"], "mdy": ["{m}/{d}/{y}", "{m:02}-{d:02}-{yy}"]}
MONTHS = ["Jan", "febrero", "MAR", "abr", "May", "June", "jul", "ago", "Sept.", "octubre", "Nov", "dic"]


def amounts(rng, point):
    for _ in range(SAMPLES):
        size = Decimal(rng.randrange(1, 10 ** rng.randint(1, 12))).scaleb(-rng.randint(0, 4))
        group = rng.choice(["", " ", "\u202f", "'", "\u2019", "," if point == "." else "."])
        digits = f"{size:,f}".translate({ord(","): group, ord("."): point})
        form = rng.choice(AMOUNTS + NEGATIVE_AMOUNTS)
        yield form.format(digits), -size if form in NEGATIVE_AMOUNTS else size


def percentages(rng, point):
    for _ in range(SAMPLES):
        size = Decimal(rng.randrange(-9999, 9999)).scaleb(-rng.randint(0, 2))
        yield str(size).replace(".", point) + rng.choice(["%", " %", "\xa0%"]), size / 100


def days(rng, order):
    for _ in range(SAMPLES):
        day = date(1969, 1, 1) + timedelta(rng.randrange(36_000))
        form = rng.choice(DAYS + DAYS_BY_ORDER[order])
        yield form.format(y=day.year, yy=f"{day:%y}", m=day.month, d=day.day, name=MONTHS[day.month - 1]), day


def moments(rng, order):
    for text, day in days(rng, order):
        moment = datetime.fromisoformat(f"{day}T00:00Z") + timedelta(minutes=rng.randrange(24 * 60))
        clock = moment.strftime(rng.choice(["%H:%M", "%H:%M:%S.000", "%I:%M %p", "%I:%M:%S%p"]))
        zone, hours = rng.choice([("", 0), ("Z", 0), (" UTC", 0), ("-03", -3), ("  +05:30", 5.5), ("+0100", 1)])
        yield text + rng.choice(["T", " ", ", "]) + clock + zone, moment - timedelta(hours=hours)


def mistype(rng, text):
    place = rng.randrange(len(text))
    return text[:place] + rng.choice(["", *"0139.,-+ ()$e/:t\n²１"]) + text[place + rng.randint(0, 1) :]


def read_in_polars(texts, kind, spelling):
    read = SPELLINGS[kind][spelling](pl.col("text").str.strip_chars())
    return pl.LazyFrame({"text": texts}).select(read).collect().to_series().to_list()


def select(db, expression, texts):
    source = f"unnest({literal_array(texts)}) with ordinality as cells (cell, place)"
    return [value for (value,) in db.execute(f"select {expression} from {source} order by place")]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("kind", "sql_type", "generate", "spelling", "steps"),
    [
        *[("number", "numeric", amounts, point, notation.NUMBER[point]) for point in ".,"],
        *[("number", "numeric", percentages, point, notation.NUMBER[point]) for point in ".,"],
        *[("date", "date", days, order, notation.date_steps(order)) for order in DAYS_BY_ORDER],
        *[("timestamp", "timestamptz", moments, order, notation.timestamp_steps(order)) for order in DAYS_BY_ORDER],
    ],
)
def test_python_polars_and_sql_agree(db, seed, kind, sql_type, generate, spelling, steps):
    rng = random.Random(seed)
    texts, values = map(list, zip(*generate(rng, spelling), strict=True))
    db.execute("set timezone = 'UTC'")
    [cast] = casts_to(sql_type, "cell", spelling, ours=True)
    assert select(db, cast.value, texts) == values

    texts += [mistype(rng, text) for text in texts]
    in_python = [notation.read(text, steps) for text in texts]
    in_polars = read_in_polars(texts, kind, spelling)
    assert select(db, steps_sql("cell", steps), texts) == in_python
    assert None in in_python
    assert [text for text, a, b in zip(texts, in_python, in_polars, strict=True) if (a is None) != (b is None)] == []
    as_typed = f"cell::{sql_type}::text"
    assert select(db, as_typed, filter(None, in_polars)) == select(db, as_typed, filter(None, in_python))


@pytest.mark.parametrize(("kind", "spelling"), SHORTCUTS)
def test_a_shortcut_reads_a_value_as_its_spelling_does_or_not_at_all(kind, spelling):
    rng = random.Random(0)
    texts = [text for text, _ in {"number": amounts, "date": days}[kind](rng, spelling)] + ["1" * 1001]
    for year in ("0024", "1900", "2000", "2023", "2024", "9999"):
        texts += [f"{a}{rng.choice('/-.')}{b:02}/{year}" for a in range(33) for b in range(33)]
    texts += [mistype(rng, text) for text in texts]
    quick = pl.DataFrame({"text": texts}).select(SHORTCUTS[kind, spelling](pl.col("text"))).to_series()
    assert quick.count() > 20
    read = zip(texts, quick, read_in_polars(texts, kind, spelling), strict=True)
    assert [text for text, short, full in read if short not in (None, full)] == []


@pytest.mark.parametrize("point", ".,")
def test_profiles_drift_and_the_header_know_every_amount(point):
    values = dict(amounts(random.Random(0), point))
    assert notation.read_numbers(values) == {text: float(value) for text, value in values.items()}
    assert [text for text in values if form_of(text) != NUMBER] == []
    assert [text for text in values if look(text) == "label"] == []


@pytest.mark.parametrize("order", DAYS_BY_ORDER)
def test_drift_and_the_header_know_every_date(order):
    texts = [text for text, _ in days(random.Random(0), order)]
    assert set(map(notation.date_order, texts)) == {order, "ymd", None}
    assert [text for text in texts if look(text) == "label"] == []


@pytest.mark.parametrize(
    ("text", "ours", "expected"),
    [
        ("(1,234.50)", True, "-1234.50"),
        ("$1,234.50", False, "1234.50"),
        ("1.234", False, "1.234"),
        *[(text, True, None) for text in ("1.234", "$1.234", "10²")],
        *[(text, False, None) for text in ("1,234", "(1,234)", "1 234,567", "0,5")],
    ],
)
def test_without_a_known_spelling_repair_reads_only_what_is_certain(db, text, ours, expected):
    [cast] = casts_to("numeric", "cell", None, ours)
    assert select(db, steps_sql("cell", cast.steps), [text]) == [expected]


def test_the_notations_do_not_import_polars():
    code = "import sys, dqops.files.reader.notation; print('polars' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
