import pytest

from dqops.demo.portal import write_zip


def year(number, rows=60, rain="{}"):
    lines = (f"{number}-{n},{rain.format(n % 7)},{('sun', 'drizzle')[n % 2]}\n" for n in range(rows))
    return "day,rain,weather\n" + "".join(lines)


def years(*numbers):
    return {f"{number}.csv": year(number) for number in numbers}


WHOLE = years(2012, 2013, 2014, 2015)


@pytest.fixture
def ingest(project):
    def ingest(parts, status="loaded"):
        (path := project.root / "file").write_bytes(write_zip(parts))
        result = project.json("ingest", path, "--as", "p::f", "--bundle", "table", exit_code=int(status == "held"))
        assert result["status"] == status, result
        return result

    return ingest


def test_one_bad_part_holds_the_version(ingest, live):
    ingest(WHOLE)
    for parts, reason in [
        (WHOLE | {"2013.csv": year(2013)[:-3]}, "2013.csv: It seems to be cut off"),
        (WHOLE | {"2013.csv": year(2013, rain="")}, "2013.csv: These columns are now empty: rain"),
        (WHOLE | {"2013.csv": year(2013, 5)}, "2013.csv: Its rows fell to 5"),
        (years(2012, 2014, 2015) | {"renamed.csv": year(2013, 5)}, "renamed.csv: Its rows fell to 5"),
        (years(2013, 2014, 2015), "served version has: 2012.csv"),
        (years(2012, 2014, 2015, 2016), "served version has: 2013.csv"),
        (WHOLE | {"2013.csv": year(2012)}, "2013.csv is a copy of 2012.csv"),
        (WHOLE | {"2016.csv": year(2016, rain="")}, "2016.csv: These columns are now empty: rain"),
    ]:
        assert reason in ingest(parts, "held")["reason"]
    assert len(live("p::f")) == 240


def test_a_rolling_window_and_new_names_flow(ingest):
    ingest(WHOLE)
    window = years(2013, 2014, 2015) | {"2016.csv": year(2016, 3)}
    ingest(window)
    ingest({f"release_2/{name}": text for name, text in window.items()})


def test_a_first_load_is_held_for_a_cut_part_or_a_copy_until_it_is_published(project, ingest):
    assert "cut off" in ingest(WHOLE | {"2013.csv": year(2013)[:-3]}, "held")["reason"]
    twice = {"a (1).csv": year(2012), "a.csv": year(2012)}
    held = ingest(twice, "held")
    assert "a (1).csv is a copy of a.csv" in held["reason"]
    project.json("hold", "publish", str(held["hold"]))
    ingest(twice | years(2013))


def test_a_hold_totals_only_the_files_own_columns(ingest):
    ingest(WHOLE)
    reason = ingest(WHOLE | {"2013.csv": year(2013, 5)}, "held")["reason"]
    assert "a total rain" in reason and "_part" not in reason


@pytest.mark.parametrize("rows", [12, 36])
def test_a_year_that_has_just_begun_flows(ingest, rows):
    full = {f"{number}.csv": year(number, 365) for number in (2012, 2013)}
    ingest(full)
    ingest(full | {"2014.csv": year(2014, rows)})


def fees(number, factor=1, rows=60, last=1, times=1):
    """The fees of a year, of which those after the sixtieth are multiplied by `last` too."""
    amounts = ((20 + (n * 37 + number) % 900) * factor * (last if n >= 60 else 1) for n in range(rows))
    return "day,fee\n" + "".join(f"{number}-{n},{amount:.2f}\n" for n, amount in enumerate(amounts)) * times


def all_fees(factor=1, rows=60):
    return {f"{number}.csv": fees(number, factor, rows) for number in (2012, 2013, 2014)}


@pytest.mark.parametrize(
    ("fault", "said"),
    [({"factor": 100}, "fee are about 100 times"), ({"factor": 0}, "fee is zero"), ({"times": 2}, "there 2 times")],
)
def test_a_first_an_old_and_a_new_part_are_held_for_gross_faults(ingest, fault, said):
    assert said in ingest(all_fees() | {"2013.csv": fees(2013, **fault)}, "held")["reason"]
    ingest(all_fees())
    for number in (2013, 2015):
        assert said in ingest(all_fees() | {f"{number}.csv": fees(number, **fault)}, "held")["reason"]
    ingest(all_fees(rows=80) | {"2015.csv": fees(2015, 3)})


def test_the_rows_that_one_of_several_growing_parts_adds_are_checked(ingest):
    ingest(all_fees())
    assert (
        "about 100 times" in ingest(all_fees(rows=85) | {"2013.csv": fees(2013, rows=85, last=100)}, "held")["reason"]
    )
    ingest(all_fees(rows=85))


def test_a_part_may_keep_its_own_unit_and_a_new_unit_in_all_parts_is_left_to_drift(project, ingest):
    project.json("hold", "publish", ingest(all_fees() | {"yen.csv": fees(1, 100)}, "held")["hold"])
    ingest(all_fees(rows=80) | {"yen.csv": fees(1, 100, rows=80)})
    ingest(all_fees(100, rows=80) | {"yen.csv": fees(1, 10_000, rows=80)})
