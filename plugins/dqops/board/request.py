"""One request to the board: its user, its `Context`, and helpers to query the warehouse and respond."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Annotated, Any
from uuid import uuid4

from fastapi import Depends, Path, Query, Request
from fastapi.responses import HTMLResponse, RedirectResponse

from dqops.board import forms
from dqops.board.access import Denied, Visitor, unavailable
from dqops.board.dag_runs import StartedRun, read_states, start_run
from dqops.board.formatting import WORDS, Wording
from dqops.board.rendering import language_of, page_of, render, url
from dqops.core.context import Context, open_context
from dqops.core.decisions import record_decision
from dqops.core.queries import queries
from dqops.integrations.connections import AirflowClients
from dqops.integrations.links import board_path
from dqops.integrations.project import project_root
from dqops.messages import message
from dqops.messages.errors import DqopsError

PAGE_SIZE = 50
MAX_BADGE = 99  # a larger count in the navigation is shown as 99+
NOTICE_COOKIE = "dqops_notice"
QUERY_LIMITS = {"statement_timeout": "15s", "work_mem": "32MB"}

Id = Annotated[int, Path(ge=1, lt=2**63)]
PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]


@dataclass(frozen=True)
class Badge:
    """How much waits in the inbox, as the navigation shows it."""

    text: str
    tone: str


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
class BoardRequest:
    http: Request
    visitor: Visitor
    ctx: Context
    form: forms.SentForm
    latest_decision: int
    """Read before anything that the page shows."""

    @property
    def wording(self) -> Wording:
        return Wording(language_of(self.http, self.ctx.settings.language), self.visitor.is_editor)

    @property
    def user(self) -> str:
        return self.visitor.name

    def rows(self, query: str, /, **params: object) -> list[Any]:
        """Run a query of include/sql/board, named as `file.name`."""
        file, name = query.split(".")
        with self.ctx.warehouse.read(**QUERY_LIMITS) as tx:
            return tx.execute(queries(f"board/{file}")[name], params).fetchall()

    def one(self, query: str, /, **params: object) -> Any:
        for row in self.rows(query, **params):
            return row
        raise Denied(404, message("board.not_found"))

    def paged(self, query: str, number: int, size: int = PAGE_SIZE, /, **params: object) -> Paged:
        """Fetch one page of a query that takes `limit` and `offset`, and gives each row the `total`."""
        rows = self.rows(query, limit=size, offset=(number - 1) * size, **params)
        return Paged(rows, number, rows[0].total if rows else 0)

    def render(self, template: str, status: int = 200, /, **values: object) -> HTMLResponse:
        notice = f"done_{self.http.cookies.get(NOTICE_COOKIE)}"
        shell = {
            "visitor": self.visitor,
            "badge": self.badge(),
            "notice": notice if notice in WORDS else None,
            "here": self._url_with,
            "page_id": uuid4().hex,
            "seen_decision": self.latest_decision,
            "upload_megabytes": self.ctx.settings.intake.max_file_mb,
        }
        response = render(template, self.wording, status, **shell, **values)
        if NOTICE_COOKIE in self.http.cookies:
            response.delete_cookie(NOTICE_COOKIE, path=board_path())
        return response

    def redirect(self, notice: str, address: str) -> RedirectResponse:
        """Redirect after a change. The next page shows the notice once."""
        forms.note_sent(self.ctx, self.form, address)
        return redirect_with_notice(notice, address)

    def start_dag(self, dag_id: str, subject: str, conf: Mapping[str, Any]) -> None:
        """Start a DAG run, and record who did."""
        run_id = start_run(self.visitor, dag_id, conf)
        with self.ctx.warehouse.write() as tx:
            record_decision(tx, self.user, "run", subject, run_id=f"{dag_id}/{run_id}")

    def last_runs(self, subjects: Sequence[str], dag_id: str) -> dict[str, StartedRun]:
        """The latest run of this DAG that the board started for each subject.

        Call it before reading what the runs change, or a run that ends meanwhile would leave the page stale.
        """
        started = self.rows("runs.latest", subjects=list(subjects), dag=dag_id)
        states = read_states(dag_id, [row.run_id for row in started])
        return {
            row.subject: StartedRun(dag_id, row.run_id, row.decided_by, row.decided_at, states.get(row.run_id))
            for row in started
        }

    def last_run(self, subject: str, dag_id: str) -> StartedRun | None:
        return self.last_runs([subject], dag_id).get(subject)

    def active_run(self, subject: str, dag_id: str) -> dict[str, str]:
        """The id of that run by its DAG, as a page's `running` takes it, unless the run has ended."""
        run = self.last_run(subject, dag_id)
        return {dag_id: run.run_id} if run and run.is_active else {}

    def badge(self) -> Badge:
        row = self.one("inbox.badge", limit=MAX_BADGE + 1)
        text = f"{MAX_BADGE}+" if row.waiting > MAX_BADGE else str(row.waiting or "")
        return Badge(text, "bad" if row.is_critical else "busy")

    def _url_with(self, **changes: object) -> str:
        """This page with another filter or page number. A new filter starts at the first page."""
        return url(page_of(self.http), **{**self.http.query_params, "page": None, **changes})


def redirect_with_notice(notice: str, address: str) -> RedirectResponse:
    response = RedirectResponse(address, 303)
    response.set_cookie(NOTICE_COOKIE, notice, max_age=60, path=board_path(), httponly=True, samesite="strict")
    return response


def _open_request(
    request: Request, form: Annotated[forms.SentForm, Depends(forms.read_form)]
) -> Iterator[BoardRequest]:
    clients = AirflowClients()
    with ExitStack() as stack:
        try:
            warehouse = clients.warehouse(writable=request.method == "POST")
            ctx = stack.enter_context(open_context(warehouse, project_root(), clients))
        except DqopsError as error:
            raise unavailable(error) from None
        stack.enter_context(forms.only_once(ctx, form))
        ctx = replace(ctx, seen_decision=form.seen_decision)
        yield BoardRequest(request, request.state.visitor, ctx, form, forms.read_latest_decision(ctx))


def _open_editor_request(request: Annotated[BoardRequest, Depends(_open_request)]) -> BoardRequest:
    request.visitor.require_editor()
    return request


ViewerRequest = Annotated[BoardRequest, Depends(_open_request)]
EditorRequest = Annotated[BoardRequest, Depends(_open_editor_request)]
"""For a change, and for a page or a download that holds cell values."""
