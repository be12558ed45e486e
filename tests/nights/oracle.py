"""Say what each source and mart must hold, by the manual's rules. It knows nothing of dqops's code or tables."""

from collections import Counter
from dataclasses import dataclass, field, replace
from decimal import Decimal

SINGLE = "shop::sales"
ERROR_TAIL = "Fatal error: Allowed memory size exhausted in export.php on line 12"


@dataclass(frozen=True)
class File:
    """One delivery. Its rows are (id, region, amount), and its amounts are in the column `column`."""

    rows: tuple = field(repr=False)
    serial: int
    column: str = "amount"
    power: int = 0
    """Its unit, as a power of ten."""
    cut: str | None = None

    @property
    def form(self):
        return self.column, self.power

    def text(self):
        lines = "\n".join(map(",".join, [("id", "region", self.column), *self.rows]))
        return lines + {"mid_value": "", "error_tail": f"\n{ERROR_TAIL}\n"}.get(self.cut, "\n")


@dataclass
class Source:
    id: str
    status: str = "declared"
    """Or `departed` from the project, and then `retired` or `kept` by a person."""
    offered: File | None = None
    """What is at its location."""
    read: File | None = None
    """The last file that was fetched."""
    is_missing: bool = False
    held: File | None = None
    held_against: File | None = None
    """What was served when the hold was made."""
    live: File | None = None
    rights: list = field(default_factory=list)
    """The good and accepted data, in order."""
    before_repair: File | None = None
    renames: dict = field(default_factory=dict)

    @property
    def right(self):
        return self.rights[-1] if self.rights else None

    @property
    def has_open_change(self):
        return self.live != self.right

    @property
    def is_troubled(self):
        is_missing = self.is_missing and self.status == "declared"
        return self.status != "retired" and bool(self.held or self.has_open_change or is_missing)

    def ingest(self, sibling_forms):
        file, self.is_missing = self.offered, self.offered is None
        if file is None or (file == self.read and not self.held):
            return
        self.read = file
        if self.live and file.serial == self.live.serial:
            self.held = None
        elif file.cut or (not self.live and sibling_forms and file.form not in sibling_forms):
            self.held, self.held_against = file, self.live
        else:
            self.go_live(file)

    def go_live(self, file):
        self.held, self.live, self.before_repair = None, file, None
        if not self.right or file.form == self.right.form:
            self.rights.append(file)

    def publish(self, file):
        """Publishing also accepts a change that the hold showed: a lost column, or a total in the new unit."""
        served = self.held_against
        self.go_live(file)
        if self.has_open_change and served.column == self.right.column:
            before, after = (sum(Decimal(amount) for _, _, amount in each.rows) for each in (served, file))
            if file.column != served.column:  # totals are compared by name, so a new unit was not shown
                is_shown = file.power == self.right.power
            else:
                is_shown = 0.5 < after / before * Decimal(10) ** (self.right.power - file.power) < 2
            if is_shown:
                self.accept()

    def accept(self):
        self.rights.append(self.live)

    def repair(self):
        broken, held = self.live, self.held
        self.renames[broken.column] = self.right.column
        self.go_live(replace(broken, column=self.right.column))
        self.before_repair, self.held = broken, held

    def revert(self):
        while self.right.serial == self.live.serial:
            self.rights.pop()
        self.live, self.before_repair = self.before_repair, None
        self.renames.pop(self.live.column, None)

    def awaits_remembered_rename(self):
        return self.has_open_change and self.renames.get(self.live.column) == self.right.column


@dataclass
class Mart:
    id: str
    shape: str
    """`rows`, `regions` (a group by) or `total` (a count and a sum)."""
    reads: str
    """`single`, `stack`, or a mart of the shape `regions`."""
    fee: int = 0
    """Added to each amount. Changing it is an edit of the SQL."""
    min_rows: int = 1
    served: Counter | None = None
    previous: Counter | None = None
    withdrawn: Counter | None = None
    is_chosen: bool = False
    """Whether a person chose the served rows. The same rows are not held again."""

    def compute(self, rows):
        rows = [(key, region, None if amount is None else amount + self.fee) for key, region, amount in rows]
        if self.shape == "rows":
            return Counter(rows)
        if self.shape == "total":
            return Counter([_count_and_sum(rows)])
        regions = {region for _, region, _ in rows}
        return Counter((name, *_count_and_sum([row for row in rows if row[1] == name])) for name in regions)


@dataclass
class Oracle:
    sources: dict = field(default_factory=dict)
    marts: dict = field(default_factory=dict)

    def stack(self):
        """The sibling files that feed the marts."""
        return [each for each in self.sources.values() if each.id != SINGLE and each.status != "retired" and each.live]

    def sources_of(self, mart):
        return {"single": [self.sources[SINGLE]], "stack": self.stack()}.get(mart.reads, [])

    def columns_of(self, mart):
        """The names under which its SQL looks for the amounts: those of the good or accepted data."""
        return sorted({source.right.column for source in self.sources_of(mart)})

    def ingest(self):
        forms = {sibling.right.form for sibling in self.stack()}
        for source in self.sources.values():
            if source.status == "declared":
                source.ingest(forms if source.id != SINGLE else set())

    def right_rows(self, mart):
        """The mart over the last good or accepted data. None if it reads a mart that serves nothing."""
        return self._compute(mart, [source.right for source in self.sources_of(mart)])

    def candidate_rows(self, mart):
        """The mart over whatever is live. It is what a person gets by publishing its hold."""
        return self._compute(mart, [source.live for source in self.sources_of(mart)])

    def reasons_to_hold(self, mart):
        """Every reason for which a build may not be served. Without one, it must be."""
        rows, sources = self.candidate_rows(mart), self.sources_of(mart)
        if rows is None:
            return ["no upstream"]
        return [
            *(f"open change in {source.id}" for source in sources if source.has_open_change),
            *(f"{source.id} departed" for source in sources if source.status == "departed"),
            *(["too few rows"] if rows.total() < mart.min_rows else []),
            *(["withdrawn"] if rows == mart.withdrawn else []),
        ]

    def _compute(self, mart, files):
        if upstream := self.marts.get(mart.reads):
            return upstream.served and mart.compute((None, name, total) for name, _, total in upstream.served)
        names = self.columns_of(mart)
        return mart.compute(
            (key, region, Decimal(amount) if file.column in names else None)
            for file in files
            for key, region, amount in file.rows
        )


def _count_and_sum(rows):
    amounts = [amount for _, _, amount in rows if amount is not None]
    return len(rows), sum(amounts) if amounts else None
