"""Keep the very bytes that were parsed, under their hash, and get them back."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from dqops.core.context import Context
from dqops.core.database import fetch
from dqops.core.queries import queries
from dqops.files.storage import Store, open_store
from dqops.loading.registry.fingerprint import file_hash
from dqops.loading.registry.versions import Version
from dqops.messages.errors import failure, refusal

SQL = queries("loading/intake/loads")


def evidence_store(ctx: Context) -> Store:
    return open_store(ctx, ctx.settings.intake.evidence)


def archive(store: Store, file: Path, digest: str, *, final: bool = True) -> str:
    """Keep the file, unless these bytes are kept already, and return its address. See `Store.put` for `final`."""
    key = f"{digest[:2]}/{digest}"
    if not store.has(key):
        store.put(key, file, final=final)
    return store.address(key)


def version_with_evidence(ctx: Context, identity: str, version: int | None = None) -> Version:
    """Find that version; by default the latest one that has evidence."""
    with ctx.warehouse.read() as tx:
        found = fetch(tx, Version, SQL["evidence"], {"identity": identity, "version": version})
    if not found:
        raise failure("intake.no_evidence", what=f"{identity} v{version}" if version else identity)
    return found[0]


def retrieve_version(ctx: Context, version: Version) -> AbstractContextManager[Path]:
    return retrieve(ctx, version.source_file_hash or "", version.evidence_address, version.source_location)


@contextmanager
def retrieve(ctx: Context, digest: str, address: str | None = None, location: str | None = None) -> Iterator[Path]:
    """Give a temporary copy of the evidence, or raise a `Refusal` if its bytes no longer have that hash.

    `address` is where the version says it was put, which is tried if the present store lacks it.
    """
    store, key = evidence_store(ctx), f"{digest[:2]}/{digest}"
    if address and not store.has(key):
        store = open_store(ctx, address.removesuffix(key))
    with temporary_file(location or "") as path:
        store.get(key, path)
        if (found := file_hash(path)) != digest:
            raise refusal("intake.evidence_mismatch", address=store.address(key), expected=digest, found=found)
        yield path


@contextmanager
def temporary_file(location: str) -> Iterator[Path]:
    """Give a path for a temporary file. It keeps the source's extension, which some libraries go by."""
    suffix = PurePosixPath(location.partition("?")[0]).suffix
    with TemporaryDirectory(prefix="dqops-") as folder:
        yield Path(folder) / f"source{suffix if suffix[1:].isalnum() and len(suffix) < 10 else ''}"
