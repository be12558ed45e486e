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
