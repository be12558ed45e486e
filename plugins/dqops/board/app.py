"""The board's web application. It authenticates every request, and turns every error into a page with its cause."""

import logging
from collections.abc import Awaitable, Callable
from mimetypes import guess_type
from typing import Literal

import psycopg
from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from dqops.board import redirects
from dqops.board.access import Denied, authenticate, require_token
from dqops.board.formatting import Wording
from dqops.board.forms import Repeated
from dqops.board.pages import (
    contracts,
    drift,
    dry_run,
    findings,
    gaps,
    holds,
    inbox,
    incidents,
    ledger,
    marts,
    monitors,
    night,
    quarantine,
    repairs,
    retirement,
    submissions,
    suggestions,
    tables,
)
from dqops.board.rendering import STATIC, language_of, render
from dqops.board.request import redirect_with_notice
from dqops.board.upload_limit import UploadLimit
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError, describe

log = logging.getLogger(__name__)

PAGES = (
    inbox,
    tables,
    night,
    dry_run,
    findings,
    gaps,
    incidents,
    holds,
    retirement,
    quarantine,
    marts,
    monitors,
    contracts,
    drift,
    repairs,
    suggestions,
    submissions,
    ledger,
)
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; "
        "form-action 'self'; frame-ancestors 'self'; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

app = FastAPI(openapi_url=None, dependencies=[Depends(require_token)])
for page in (redirects, *PAGES):
    app.include_router(page.router)
app.add_middleware(UploadLimit)


@app.middleware("http")
async def secure_request(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
    try:
        request.state.visitor = await authenticate(request)
    except Denied as denied:
        needs_login = denied.status_code == 401 and redirects.is_followed_link(request)
        response = redirects.to_login(request) if needs_login else error_page(request, denied)
    else:
        response = await call_next(request)
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response


@app.get("/static/{name}")
def static(name: Literal["board.css", "board.js"]) -> Response:
    """Serve the style sheet or the script. Its address holds a hash of its content, so a browser may cache it."""
    headers = {"Cache-Control": "private, max-age=31536000"}
    return Response(STATIC[name], media_type=guess_type(name)[0], headers=headers)


@app.exception_handler(Repeated)
def repeated_form(request: Request, repeated: Repeated) -> Response:
    return redirect_with_notice("repeated", repeated.address)


@app.exception_handler(DqopsError)
@app.exception_handler(HTTPException)
@app.exception_handler(RequestValidationError)
@app.exception_handler(psycopg.Error)
def error_page(request: Request, error: Exception) -> Response:
    visitor = getattr(request.state, "visitor", None)
    status, reason = _status_and_reason(error, is_editor=bool(visitor and visitor.is_editor))
    wording = Wording(language_of(request, "en"), sees_values=True)
    title = (isinstance(error, Denied) and error.title) or str(status)
    return render("problem", wording, status, status=status, title=title, reason=reason, has_assets=status != 401)


def _status_and_reason(error: Exception, *, is_editor: bool) -> tuple[int, Message]:
    match error:
        case Denied():
            return error.status_code, error.reason
        case HTTPException(status_code=404):
            return 404, message("board.not_found")
        case HTTPException():
            return error.status_code, message("core.plain", text=error.detail)
        case RequestValidationError():
            return 400, message("board.bad_field", fields=[str(each["loc"][-1]) for each in error.errors()])
        case DqopsError():
            return 400, error.message
        case psycopg.DataError(sqlstate=None):  # raised by the driver itself, such as for a NUL in a text
            return 400, message("core.plain", text=describe(error))
    log.error("The warehouse failed a request of the board", exc_info=error)
    return 503, message("board.warehouse_failed", error=describe(error) if is_editor else type(error).__name__)
