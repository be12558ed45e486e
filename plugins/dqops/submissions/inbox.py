"""Look up the project's submission types and the files in the inbox. Run conf and the board may name only these."""

import re
from pathlib import Path, PurePosixPath
from tempfile import NamedTemporaryFile
from typing import IO
from uuid import uuid4

from dqops.core.context import Context
from dqops.files.storage import Folder, open_store
from dqops.messages.errors import failure, refusal
from dqops.quality.contracts.files import contract_files, find_contract, find_project_contract
from dqops.settings.yaml_file import FileError
from dqops.submissions.contract import as_type
from dqops.submissions.definition import SubmissionType

FOLDER = "submissions"
UPLOADS = "uploads"
MAX_NAME_LENGTH = 50  # fits any file system, even at four bytes a character
_CHUNK_BYTES = 2**20


def submission_types(ctx: Context) -> tuple[dict[Path, SubmissionType], dict[Path, FileError]]:
    """The contracts in `submissions/`, and the files there that are not valid."""
    contracts, invalid = contract_files(ctx, FOLDER)
    valid = {}
    for contract in contracts:
        try:
            valid[contract.path] = as_type(contract, ctx.settings.contracts.environment)
        except FileError as error:
            invalid[contract.path] = error
    return valid, invalid


def find_project_type(ctx: Context, name: str) -> SubmissionType:
    return as_type(find_project_contract(ctx, name, FOLDER), ctx.settings.contracts.environment)


def find_type(ctx: Context, name: str) -> SubmissionType:
    """Like `find_project_type`, but `name` may also be the path of any file, so never pass it run conf."""
    return as_type(find_contract(ctx, name, FOLDER), ctx.settings.contracts.environment)


def locate_in_inbox(ctx: Context, name: str) -> str:
    """Return the address of a file in the inbox, given its name there or its address. Anything outside is refused."""
    store = open_store(ctx, ctx.settings.submissions.inbox)
    key = name.removeprefix(store.address("").rstrip("/") + "/")
    inside = key.isprintable() and "://" not in key and not key.startswith("/") and ".." not in key.split("/")
    if inside and isinstance(store, Folder):  # a link may lead out of it
        inside = Path(store.address(key)).resolve().is_relative_to(store.root.resolve())
    if not (inside and key and store.has(key)):
        raise refusal("submissions.not_in_inbox", name=name)
    return store.address(key)


def upload(ctx: Context, file_name: str, content: IO[bytes]) -> str:
    """Store a file in a new folder of the inbox, so that it replaces no other. Returns its name in the inbox."""
    if not ctx.persist:
        raise failure("submissions.upload_in_dry_run")
    base_name = PurePosixPath(file_name.replace("\\", "/")).name
    safe_name = re.sub(r"[^\w.-]+", "_", base_name)[-MAX_NAME_LENGTH:].lstrip(".")
    key = f"{UPLOADS}/{uuid4().hex}/{safe_name or 'file'}"
    limit = ctx.settings.intake.max_file_mb * 2**20
    with NamedTemporaryFile(prefix="dqops-") as received:
        while chunk := content.read(_CHUNK_BYTES):
            if received.tell() + len(chunk) > limit:
                raise refusal("intake.too_large", location=safe_name, limit=limit)
            received.write(chunk)
        received.flush()
        open_store(ctx, ctx.settings.submissions.inbox).put(key, Path(received.name))
    return key
