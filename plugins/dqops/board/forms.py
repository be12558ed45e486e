"""Make every form safe to send twice, and tie it to what its page showed.

`ui.form` adds two fields. `page_id` is new for each page, so a form that comes again with the same values is a repeat,
and is not carried out. `seen_decision` is the latest decision on record when the page was made.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from typing import Annotated

from fastapi import Request
from pydantic import Field, TypeAdapter, ValidationError
from starlette.datastructures import UploadFile

from dqops.board.access import Denied
from dqops.core.context import Context
from dqops.core.database import lock, scalar
from dqops.core.queries import queries
from dqops.messages import message

SQL = queries("board/forms")

WAIT_FOR_FIRST = "2min"  # a repeat waits while the first is carried out
DECISION_ID: TypeAdapter[int | None] = TypeAdapter(Annotated[int, Field(ge=0, lt=2**63)] | None)


@dataclass(frozen=True)
class SentForm:
    """Both are None for a request that did not come from a form of the board."""

    digest: str | None = None
    seen_decision: int | None = None


class Repeated(Exception):
    """The form has been carried out already, and led to `address`."""

    def __init__(self, address: str) -> None:
        self.address = address


async def read_form(request: Request) -> SentForm:
    if request.method != "POST" or "page_id" not in (form := await request.form()):
        return SentForm()
    try:
        seen = DECISION_ID.validate_python(form.get("seen_decision"))
    except ValidationError:
        raise Denied(400, message("board.bad_field", fields=["seen_decision"])) from None
    values = [
        (name, (each.filename, each.size) if isinstance(each, UploadFile) else each) for name, each in form.items()
    ]
    return SentForm(sha256(ascii([request.url.path, *values]).encode()).hexdigest(), seen)


@contextmanager
def only_once(ctx: Context, form: SentForm) -> Iterator[None]:
    """Keep a repeat of the form waiting until the block ends. Raise `Repeated` if this is the repeat."""
    if form.digest is None:
        yield
        return
    with ctx.warehouse.write(lock_timeout=WAIT_FOR_FIRST) as tx:
        lock(tx, f"form:{form.digest}")
        if address := scalar(tx, SQL["address"], {"digest": form.digest}):
            raise Repeated(address)
        yield


def note_sent(ctx: Context, form: SentForm, address: str) -> None:
    if form.digest:
        with ctx.warehouse.write() as tx:
            tx.execute(SQL["note_sent"], {"digest": form.digest, "address": address})


def read_latest_decision(ctx: Context) -> int:
    with ctx.warehouse.read() as tx:
        return int(scalar(tx, SQL["latest_decision"]))
