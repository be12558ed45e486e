"""One request: who is asking, the context that the jobs take, and the ways to answer."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request
from fastapi.responses import HTMLResponse, RedirectResponse

from dqops.board.access import Denied, Visitor
from dqops.board.dag_runs import start_run
from dqops.board.formatting import Wording
from dqops.board.rendering import language_of, page_of, render, url
from dqops.core.context import Context, open_context
from dqops.core.decisions import record_decision
from dqops.core.queries import queries
from dqops.integrations.connections import AirflowClients
from dqops.integrations.links import board_path
from dqops.integrations.project import project_root
from dqops.messages import catalog, message
from dqops.messages.errors import DqopsError
from dqops.quality.contracts.reviews import list_reviews

PAGE_SIZE = 50
MAX_BADGE = 99
NOTICE_COOKIE = "dqops_notice"
LIMITS = {"statement_timeout": "15s", "work_mem": "32MB"}

Id = Annotated[int, Path(ge=1, lt=2**63)]
PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]


@dataclass(frozen=True)
class Paged:
    rows: Sequence[Any]
    number: int
    total: int

    @property
    def first(self) -> int:
        return (self.number - 1) * PAGE_SIZE + 1

    @property
    def last(self) -> int:
        return self.first + len(self.rows) - 1

    @classmethod
    def of(cls, everything: Sequence[Any], number: int) -> "Paged":
        return cls(everything[(number - 1) * PAGE_SIZE : number * PAGE_SIZE], number, len(everything))


@dataclass(frozen=True)
class Visit:
    request: Request
    visitor: Visitor
    ctx: Context

    @property
    def wording(self) -> Wording:
        return Wording(language_of(self.request, self.ctx.settings.language), self.visitor.is_editor)

    def rows(self, query: str, /, **params: object) -> list[Any]:
        """The query `file.name` of include/sql/board."""
        file, name = query.split(".")
        with self.ctx.warehouse.read(**LIMITS) as tx:
            return tx.execute(queries(f"board/{file}")[name], params).fetchall()

    def one(self, query: str, /, **params: object) -> Any:
        for row in self.rows(query, **params):
            return row
        raise Denied(404, message("board.not_found"))

    def paged(self, query: str, number: int, size: int = PAGE_SIZE, /, **params: object) -> Paged:
        """For a query that takes `limit` and `offset`, and gives each row the `total`."""
        rows = self.rows(query, limit=size, offset=(number - 1) * size, **params)
        return Paged(rows, number, rows[0].total if rows else 0)

    def page(self, template: str, status: int = 200, /, **values: object) -> HTMLResponse:
        notice = f"done_{self.request.cookies.get(NOTICE_COOKIE)}"
        shell = {
            "visitor": self.visitor,
            "waiting": self._waiting(),
            "notice": notice if notice in catalog("board") else None,
            "here": self._here,
            "upload_megabytes": self.ctx.settings.intake.max_file_mb,
        }
        response = render(template, self.wording, status, **shell, **values)
        if NOTICE_COOKIE in self.request.cookies:
            response.delete_cookie(NOTICE_COOKIE, path=board_path())
        return response

    def done(self, notice: str, address: str) -> RedirectResponse:
        """After a change: go to a page, which says once what was done."""
        response = RedirectResponse(address, 303)
        response.set_cookie(NOTICE_COOKIE, notice, max_age=60, path=board_path(), httponly=True, samesite="strict")
        return response

    def start(self, dag_id: str, subject: str, conf: Mapping[str, Any]) -> None:
        """Airflow records who started any run. A dry one leaves no trace in the warehouse, not even this."""
        run_id = start_run(self.visitor, dag_id, conf)
        if conf.get("persist", True):
            with self.ctx.warehouse.write() as tx:
                record_decision(tx, self.visitor.name, "run", subject, run_id=f"{dag_id}/{run_id}")

    def _waiting(self) -> dict[str, str]:
        counts = self.one("shell.waiting", limit=MAX_BADGE + 1)._asdict()
        counts["reviews"] = len(list_reviews(self.ctx, limit=MAX_BADGE + 1))
        return {name: f"{MAX_BADGE}+" if count > MAX_BADGE else str(count) for name, count in counts.items() if count}

    def _here(self, **changes: object) -> str:
        """This page with another filter or page number. A new filter starts at the first page."""
        return url(page_of(self.request), **{**self.request.query_params, "page": None, **changes})


def _visit(request: Request) -> Iterator[Visit]:
    clients = AirflowClients()
    with ExitStack() as stack:
        try:
            warehouse = clients.warehouse(writable=request.method == "POST")
            ctx = stack.enter_context(open_context(warehouse, project_root(), clients))
        except DqopsError as error:
            raise Denied(503, error.message) from None
        yield Visit(request, request.state.visitor, ctx)


def _editor_visit(visit: Annotated[Visit, Depends(_visit)]) -> Visit:
    visit.visitor.require_editor()
    return visit


AnyVisit = Annotated[Visit, Depends(_visit)]
EditorVisit = Annotated[Visit, Depends(_editor_visit)]
"""For a change, and for a page or a download that holds cell values."""
