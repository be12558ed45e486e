"""What a run's conf or a page may name: the project's own submission types, and the files in the inbox."""

import re
from pathlib import Path, PurePosixPath
from tempfile import NamedTemporaryFile
from typing import IO
from uuid import uuid4

from dqops.core.context import Context
from dqops.files.storage import Folder, open_store
from dqops.messages.errors import failure, refusal
from dqops.quality.contracts.files import contract_at, contract_files, named_contract
from dqops.settings.yaml_file import FileError
from dqops.submissions.contract import as_type
from dqops.submissions.definition import SubmissionType

FOLDER = "submissions"
UPLOADS = "uploads"
_PIECE_BYTES = 2**20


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


def declared_type(ctx: Context, name: str) -> SubmissionType:
    return as_type(named_contract(contract_files(ctx, FOLDER), name), ctx.settings.contracts.environment)


def find_type(ctx: Context, name: str) -> SubmissionType:
    """A contract file anywhere, or else one of the project's. Never give this a name from a run's conf."""
    contract = contract_at(ctx, name)
    return as_type(contract, ctx.settings.contracts.environment) if contract else declared_type(ctx, name)


def in_inbox(ctx: Context, name: str) -> str:
    """The location of a file in the inbox, given by its name there or by its whole address."""
    store = open_store(ctx, ctx.settings.submissions.inbox)
    key = name.removeprefix(store.address("").rstrip("/") + "/")
    inside = key.isprintable() and "://" not in key and not key.startswith("/") and ".." not in key.split("/")
    if inside and isinstance(store, Folder):  # a link may lead out of it
        inside = Path(store.address(key)).resolve().is_relative_to(store.root.resolve())
    if not (inside and key and store.has(key)):
        raise refusal("submissions.not_in_inbox", name=name)
    return store.address(key)


def upload(ctx: Context, file_name: str, content: IO[bytes]) -> str:
    """Put a file in the inbox, beside any other of its name. Returns the name that it has there."""
    if not ctx.persist:
        raise failure("submissions.upload_in_dry_run")
    plain = re.sub(r"[^\w.-]+", "_", PurePosixPath(file_name.replace("\\", "/")).name)[-50:].lstrip(".")
    key = f"{UPLOADS}/{uuid4().hex}/{plain or 'file'}"
    limit = ctx.settings.intake.max_file_mb * 2**20
    with NamedTemporaryFile(prefix="dqops-") as received:
        while piece := content.read(_PIECE_BYTES):
            if received.tell() + len(piece) > limit:
                raise refusal("intake.too_large", location=plain, limit=limit)
            received.write(piece)
        received.flush()
        open_store(ctx, ctx.settings.submissions.inbox).put(key, Path(received.name))
    return key
