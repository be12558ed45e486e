"""Middleware that refuses an upload that is too large. A route would see it only after all of it had arrived."""

from dataclasses import dataclass

from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dqops.board.access import Denied, unavailable
from dqops.integrations.project import project_root
from dqops.messages import message
from dqops.messages.errors import DqopsError
from dqops.settings import load_settings

MEGABYTE = 2**20
FORM_BYTES = 2**16  # the fields and boundaries around the files


@dataclass(frozen=True)
class UploadLimit:
    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        megabytes, received = 0, 0

        async def receive_within_limit() -> Message:
            nonlocal megabytes, received
            megabytes = megabytes or await run_in_threadpool(_limit_in_megabytes)
            _require_within(megabytes, int(Headers(scope=scope).get("content-length", 0)))
            piece = await receive()
            received += len(piece.get("body", b""))
            _require_within(megabytes, received)  # a proxy may send it in chunks, with no length
            return piece

        await self.app(scope, receive_within_limit if scope.get("method") == "POST" else receive, send)


def _limit_in_megabytes() -> int:
    try:
        return load_settings(project_root()).intake.max_file_mb
    except DqopsError as error:
        raise unavailable(error) from None


def _require_within(megabytes: int, size: int) -> None:
    if size > megabytes * MEGABYTE + FORM_BYTES:
        raise Denied(413, message("board.upload_too_large", megabytes=megabytes))
