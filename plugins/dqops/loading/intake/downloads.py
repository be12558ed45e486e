"""Remember what each source said of its last file, so that a file that has not changed is not downloaded again."""

import hashlib
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dqops.core.context import Context
from dqops.core.database import Tx, fetch, jsonb
from dqops.core.queries import queries
from dqops.files.fetch import Fetched, Fetcher, Request
from dqops.files.reader.encoding import choose_encoding
from dqops.files.reader.options import Options
from dqops.loading.intake.evidence import retrieve
from dqops.loading.intake.sources import CatalogueKind, Link, Source
from dqops.loading.registry.versions import Version
from dqops.messages.errors import DqopsError, Refusal

SQL = queries("loading/intake/downloads")


class Served(NamedTuple):
    """A resource whose latest version is live, unrepaired, and made of the file that was last downloaded."""

    version: Version
    columns: Sequence[str]


class Copy(NamedTuple):
    """A source's file, on this machine."""

    path: Path
    fetched: Fetched
    is_downloaded: bool = True
    """False if it came from the evidence."""


def request_for(source: Source) -> Request:
    if not isinstance(source, Link):
        return Request(source.location, source.connection)
    prefix = token_prefix(source.kind)
    return Request(source.location, source.connection, source.catalogue, source.private_addresses, prefix)


def token_prefix(kind: CatalogueKind | None) -> str:
    return "" if kind == "ckan" else "Bearer "  # CKAN takes its tokens bare


def read_last_downloads(ctx: Context, tx: Tx, sources: Sequence[Source]) -> dict[str, Fetched]:
    """Return each source's last download, if it is recent and came from the location that the source has now."""
    origins = {source.id: _origin(source) for source in sources}
    params = {"identities": list(origins), "days": ctx.settings.intake.download_anyway_days}
    return {
        row.resource_identity: Fetched(row.digest, row.validators, row.charset)
        for row in tx.execute(SQL["last"], params)
        if row.origin == origins[row.resource_identity]
    }


def read_served(tx: Tx, last: Mapping[str, Fetched]) -> dict[str, Served]:
    params = {"identities": list(last), "digests": [each.digest for each in last.values()]}
    versions = fetch(tx, Version, SQL["served"], params)
    columns = dict(tx.execute(SQL["columns"], {"ids": [version.id for version in versions]}).fetchall())
    return {each.resource_identity: Served(each, columns[each.id]) for each in versions if columns.get(each.id)}


def remember_download(tx: Tx, source: Source, fetched: Fetched) -> None:
    facts = {"identity": source.id, "origin": _origin(source), "validators": jsonb(fetched.validators)}
    tx.execute(SQL["remember"], vars(fetched) | facts)


def copy_unchanged_file(ctx: Context, fetcher: Fetcher, source: Source, last: Fetched, destination: Path) -> Copy:
    """Take the file from the evidence. If that is lost or altered, the source still has it."""
    with suppress(DqopsError), retrieve(ctx, last.digest) as evidence:
        shutil.move(evidence, destination)
        return Copy(destination, last, is_downloaded=False)
    return Copy(destination, fetcher.download(request_for(source), destination))


def with_charset(source: Source, copy: Copy) -> Source:
    """Add the charset that HTTP gave, if the file would be read differently without it.

    UTF-8 is never added: the bytes show it, and many servers claim it for every file.
    """
    charset = copy.fetched.charset
    if not charset or charset in ("utf-8", "utf8") or source.encoding or source.parser:
        return source
    with copy.path.open("rb") as file:
        if b"\0" in file.read(1024):  # a workbook or an archive
            return source
    with suppress(Refusal):
        if choose_encoding(copy.path, Options()) == choose_encoding(copy.path, Options(encoding_hint=charset)):
            return source
    return source.model_copy(update={"http_charset": charset})


def _origin(source: Source) -> str:
    """Stand for where a file comes from, without storing the secrets of its address."""
    return hashlib.sha256(f"{source.connection} {source.location}".encode()).hexdigest()[:16]
