"""The choices that a person makes for a comparison, on the command line or in a contract."""

from dataclasses import dataclass
from decimal import Decimal, InvalidOperation, localcontext
from typing import Self

from dqops.messages.errors import failure

MAX_EXPONENT = 100  # a tolerance with more digits is a typing mistake
EXACT_DIGITS = 300_000  # more than PostgreSQL's numeric can hold


@dataclass(frozen=True)
class Tolerance:
    """How far apart two numbers may be: an amount or, if `is_percent`, a percentage of the larger one."""

    amount: Decimal
    is_percent: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `0.01` or `0.5%`."""
        try:
            amount = Decimal(text.strip().removesuffix("%"))
        except InvalidOperation:
            amount = Decimal("NaN")
        if not amount.is_finite() or amount < 0 or abs(amount.adjusted()) > MAX_EXPONENT:
            raise failure("diff.bad_tolerance", tolerance=text)
        return cls(amount, text.strip().endswith("%"))

    def allows(self, a: Decimal, b: Decimal) -> bool:
        if not (a.is_finite() and b.is_finite()):
            return False
        with localcontext(prec=EXACT_DIGITS):
            return abs(a - b) <= (self.amount.scaleb(-2) * max(abs(a), abs(b)) if self.is_percent else self.amount)

    def allows_sql(self, a: str, b: str) -> str:
        """`allows`, for two numeric expressions. PostgreSQL sorts NaN above infinity."""
        limit = f"{self.amount:f}" + (f" * 0.01 * greatest(abs({a}), abs({b}))" if self.is_percent else "")
        return f"(abs({a} - {b}) < 'Infinity' and abs({a} - {b}) <= {limit})"


@dataclass(frozen=True)
class Options:
    """Columns go by their names in A, and `renamed` pairs some with their names in B.

    A `key` of None means the primary key, if there is one. An empty one means none: the rows are multisets.
    """

    key: tuple[str, ...] | None = None
    columns: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    renamed: tuple[tuple[str, str], ...] = ()
    tolerance: Tolerance | None = None
    where_a: str | None = None
    where_b: str | None = None
