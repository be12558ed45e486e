"""Added rows are judged against data that was right, under the names by which they will be served."""

import pytest

HELD = ("shop::s", "load_held")


def amount(number):
    return 10 + number * 37 % 900 / 100


def in_cents(first, last):
    return {number: f"{amount(number) * 100:.2f}" for number in range(first, last + 1)}


def blank(first, last):
    return dict.fromkeys(range(first, last + 1), "")


class Shop:
    """Sends a file that grows each night. `wrong` has the amounts that are not as they should be, by row."""

    def __init__(self, portal):
        self.portal = portal
        self.declare()

    def declare(self, more="", types="{id: integer, amount: number}"):
        source = f"id: shop::s, location: s.csv, types: {types}, {more}"
        self.portal.project.write("sources/s.yaml", f"resources: [{{{source}}}]")

    def write(self, rows, wrong=None, name="amount"):
        lines = [f"{n},s{n % 4},{(wrong or {}).get(n, f'{amount(n):.2f}')}\n" for n in range(1, rows + 1)]
        (self.portal.project.root / "s.csv").write_text(f"id,shop,{name}\n{''.join(lines)}")

    def send(self, rows, wrong=None, name="amount"):
        self.write(rows, wrong, name)
        self.portal.night()

    def approve_rename(self):
        self.send(1100, name="net")
        self.portal.project.json("repair", "approve", 1)
        self.portal.night()

    def serves(self, rows, without=()):
        [(total,)] = self.portal.db.execute("select total from mart.sales")
        return float(total) == pytest.approx(sum(amount(n) for n in range(1, rows + 1) if n not in without))

    def live_rows(self):
        query = "select row_count from dqops.raw_table_versions join dqops.live_versions on version_id = id"
        return self.portal.db.execute(query).fetchone().row_count


@pytest.fixture
def shop(portal, mart):
    mart("sales", "select sum(amount) as total from {{ live_table('shop::s') }}")
    shop = Shop(portal)
    shop.send(1000)
    return shop


@pytest.mark.parametrize("bad_night", [{"wrong": in_cents(1, 1200)}, {"name": "net"}], ids=["cents", "renamed"])
@pytest.mark.parametrize("left", [in_cents(1201, 1300), in_cents(1001, 1200)], ids=["newest", "earlier"])
def test_rows_that_are_still_wrong_after_a_night_of_drift_are_held(shop, portal, bad_night, left):
    shop.send(1200, **bad_night)
    shop.send(1300, left)
    assert HELD in portal.findings() and shop.serves(1000)
    shop.send(1400)
    assert portal.findings() == set() and shop.serves(1400)


def test_a_version_that_drift_has_not_seen_is_not_taken_for_right(shop, portal, project):
    shop.write(1200, in_cents(1, 1200))
    project.json("run", "ingest")
    shop.send(1300, in_cents(1201, 1300))
    assert HELD in portal.findings() and shop.serves(1000)


def test_a_correction_is_not_held_for_differing_from_the_wrong_version(shop, portal):
    shop.send(1000, in_cents(101, 1000))
    assert portal.findings() >= {("shop::s", "semantic_drift")}
    shop.send(1100)
    assert portal.findings() == set() and shop.serves(1100)


def test_an_accepted_unit_is_the_one_that_added_rows_must_have(shop, portal, project):
    shop.send(1100, in_cents(1, 1100))
    project.json("drift", "accept", "shop::s")
    shop.send(1200, in_cents(1, 1200))
    assert portal.findings() == set()
    shop.send(1300, in_cents(1, 1200))
    assert HELD in portal.findings()


@pytest.mark.parametrize("fault", [in_cents, blank])
def test_good_rows_after_held_ones_do_not_end_the_hold(shop, portal, fault):
    for rows in (1100, 1400, 2000):
        shop.send(rows, fault(1001, 1100))
        assert HELD in portal.findings() and shop.serves(1000)


@pytest.mark.parametrize("fault", [in_cents, blank])
def test_an_approved_rename_hides_no_fault_in_added_rows(shop, portal, fault):
    shop.approve_rename()
    for rows in (1200, 1300):
        shop.send(rows, fault(1101, rows), "net")
        assert HELD in portal.findings() and shop.serves(1100) and shop.live_rows() == 1100
    shop.send(1400, name="net")
    assert portal.findings() == set() and shop.serves(1400)


def test_an_approved_rename_hides_no_emptied_column(shop, portal):
    shop.approve_rename()
    shop.send(1200, blank(1, 1200), "net")
    assert HELD in portal.findings() and shop.live_rows() == 1100


def test_a_renamed_column_keeps_its_type_and_its_quarantine(shop, portal, db):
    shop.declare("quarantine: true")
    shop.approve_rename()
    shop.send(1200, {7: "pending"}, "net")
    assert portal.findings() == {("shop::s", "rows_set_aside")} and shop.serves(1200, without=[7])
    served = db.execute("select reasons, cells ->> 'net' from dqops.quarantined_rows where role = 'served'")
    assert served.fetchall() == [(["type:net"], "pending")]


def test_a_renamed_column_stays_sensitive_in_the_quarantine(shop, project, monkeypatch):
    monkeypatch.setattr("dqops.stages.quarantine.sensitive_columns", lambda ctx: {"any table": {"amount"}})
    shop.declare("quarantine: true")
    shop.approve_rename()
    shop.send(1200, {7: "secret"}, "net")
    shown = str(project.json("quarantine", "show", "shop::s"))
    assert "***" in shown and "secret" not in shown


def test_a_renamed_column_of_the_wrong_type_rejects_its_file(shop, project):
    shop.approve_rename()
    shop.write(1200, {7: "pending"}, "net")
    project.json("run", "ingest")
    assert "pending" in str(project.json("findings")) and shop.live_rows() == 1100


def test_a_renamed_column_stays_sensitive_when_its_type_is_read(shop, project, monkeypatch):
    monkeypatch.setattr("dqops.loading.intake.masking.classified_names", lambda ctx: {"amount"})
    shop.approve_rename()
    shop.write(1200, {7: "pending"}, "net")
    project.json("run", "ingest")
    findings = str(project.json("findings"))
    assert "***" in findings and "pending" not in findings


@pytest.mark.parametrize("later_nights", [0, 1])
def test_a_file_is_read_again_with_the_renames_that_it_was_loaded_with(shop, portal, project, db, later_nights):
    shop.approve_rename()
    for _ in range(later_nights):
        shop.send(1200, name="net")
    db.execute("update dqops.raw_table_versions set normalization_version = 'earlier'")
    versions = db.execute("select from dqops.raw_table_versions").rowcount
    portal.night()
    assert db.execute("select from dqops.raw_table_versions where confirmed_by is not null").rowcount == 1
    assert (db.execute("select from dqops.raw_table_versions").rowcount, portal.findings()) == (versions, set())


def zeros(first, last):
    return {number: ("0", "0.00")[number % 2] for number in range(first, last + 1)}


@pytest.mark.parametrize("nights", [[zeros], [zeros, zeros], [zeros, in_cents], [in_cents, zeros]])
def test_nights_of_zeros_hide_no_fault_in_the_next_rows(shop, portal, nights):
    for rows, fault in zip((1100, 1200), nights, strict=False):
        shop.send(rows, fault(1, rows))
    shop.send(1300, in_cents(1201, 1300))
    assert HELD in portal.findings() and shop.live_rows() < 1300
    shop.send(1300)
    assert portal.findings() == set() and shop.serves(1300)
