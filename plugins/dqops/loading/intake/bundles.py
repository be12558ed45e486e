"""Ingest what an archive or a workbook holds: its one data file, or with `bundle: resources` each member and sheet.

A member is versioned and kept as evidence by its own bytes, so packing the same data again makes no new version.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from dqops.core.context import Context
from dqops.files.fetch import Fetcher, FetchError
from dqops.files.reader.archives import Unpacker, matches_pattern
from dqops.files.reader.parts import Part, split_parts
from dqops.files.reader.signatures import ARCHIVES, format_of
from dqops.files.storage import Store
from dqops.loading.intake.bundle_parts import close_own_rejection, record_parts
from dqops.loading.intake.combined import in_part
from dqops.loading.intake.downloads import Copy, remember_download
from dqops.loading.intake.evidence import archive
from dqops.loading.intake.ingest import SQL, Ingested, Unpacked, ingest_one, record_result
from dqops.loading.intake.load import left_out_records
from dqops.loading.intake.parsers import Parser, limits_of
from dqops.loading.intake.sources import Source
from dqops.loading.registry.register import IDENTITY
from dqops.messages import message
from dqops.messages.errors import Refusal

_WORST_FIRST = ("failed", "rejected", "held", "loaded", "unchanged")


@dataclass(frozen=True)
class BundleLoader:
    ctx: Context
    fetcher: Fetcher
    evidence: Store
    record_failure: Callable[[Context, Source, str | None, Exception], Ingested]

    def ingest(self, source: Source, parser: Parser, copy: Copy) -> Ingested:
        """Ingest a fetched file, whatever it holds. A user's parser is given the file as it came."""
        if source.bundle == "resources":
            return self._ingest_parts(source, parser, copy)
        if source.bundle or source.parser or not _is_archive(copy.path):
            return self._ingest(source, parser, copy)
        with self._unpacker(source) as unpacker:
            member = None
            with suppress(Refusal):  # the Reader refuses it again, which makes it a rejected version
                member = Unpacked(unpacker.unpack_one(copy.path).path, left_out_records(unpacker.left_out))
            self._keep_archive(copy)
            return self._ingest(source, parser, copy, member)

    def _ingest(self, source: Source, parser: Parser, copy: Copy, member: Unpacked | None = None) -> Ingested:
        return ingest_one(self.ctx, source, parser, self.fetcher, self.evidence, copy, member)

    def _ingest_parts(self, bundle: Source, parser: Parser, copy: Copy) -> Ingested:
        """All is unpacked before any part is loaded, so a damaged archive changes no part, and none vanishes."""
        with self._unpacker(bundle) as unpacker:
            try:
                parts = split_parts(copy.path, unpacker, bundle.sheet)
            except Refusal as refused:
                raise FetchError(refused.message) from refused
            self.fetcher.require_finished(bundle.location, copy.path)
            self._keep_archive(copy)
            if not parts[0].name:
                return self._ingest_plain_file(bundle, parser, copy, parts[0])
            sources = [_source_of(bundle, part) for part in parts]
            identities = [source.id for source in sources]
            if self.ctx.persist:
                with self.ctx.warehouse.write(lock_timeout="60s") as tx:
                    record_parts(tx, bundle.id, identities)
                    tx.execute(SQL["start"], {"identities": identities, "run_id": self.ctx.run_id})
            pairs = zip(sources, parts, strict=True)
            whole = describe_bundle(
                bundle.id, [self._ingest_part(source, parser, copy, part) for source, part in pairs]
            )
        if self.ctx.persist:
            self._record_bundle(bundle, parser, copy, whole, unpacker.left_out)
        return whole

    def _ingest_plain_file(self, source: Source, parser: Parser, copy: Copy, part: Part) -> Ingested:
        """A file with no parts keeps the bundle's id. If it is rejected, as a login page is, no part has vanished."""
        result = self._ingest(source, parser, copy, None if part.path == copy.path else Unpacked(part.path))
        if self.ctx.persist and result.status != "rejected":
            with self.ctx.warehouse.write(lock_timeout="60s") as tx:
                record_parts(tx, source.id, [source.id])
        return result

    def _ingest_part(self, source: Source, parser: Parser, copy: Copy, part: Part) -> Ingested:
        try:
            return self._ingest(source, parser, copy._replace(is_downloaded=False), Unpacked(part.path))
        except Exception as error:  # one part never stops the others
            return self.record_failure(self.ctx, source, parser.provenance(source).recipe, error)

    def _record_bundle(
        self, bundle: Source, parser: Parser, copy: Copy, whole: Ingested, left_out: Sequence[str]
    ) -> None:
        """The bundle has no table of its own, so it counts as loaded unless a part must be tried again."""
        own = whole if whole.status == "failed" else Ingested(bundle.id, "loaded")
        with self.ctx.warehouse.write(lock_timeout="60s") as tx:
            if copy.is_downloaded:
                remember_download(tx, bundle, copy.fetched)
            record_result(tx, self.ctx, own, parser.provenance(bundle).recipe, left_out_records(left_out))
            close_own_rejection(tx, bundle.id)

    def _keep_archive(self, copy: Copy) -> None:
        """Keep the file as it came, if its source can say that it has not changed: it is then not downloaded again."""
        if self.ctx.persist and copy.fetched.validators:
            archive(self.evidence, copy.path, copy.fetched.digest)

    @contextmanager
    def _unpacker(self, source: Source) -> Iterator[Unpacker]:
        with TemporaryDirectory(prefix="dqops-") as folder:
            yield Unpacker(Path(folder), limits_of(self.ctx.settings), source.members)


def _is_archive(path: Path) -> bool:
    with suppress(Refusal):
        return format_of(path) in ARCHIVES
    return False


def _source_of(bundle: Source, part: Part) -> Source:
    """A part's id is the bundle's, a slash, and its name."""
    identity = f"{bundle.id}/{part.name}"
    if not IDENTITY.fullmatch(identity):
        raise FetchError(message("formats.long_name", member=part.name[:100]))
    keys: dict[str, object] = bundle.source_keys | {"bundle": None, "members": None, "parts": {}}
    for pattern, overrides in bundle.parts.items():
        keys |= overrides if matches_pattern(part.name, pattern) else {}
    return Source.model_validate(keys | {"id": identity, "sheet": part.sheet})


def describe_bundle(identity: str, results: Sequence[Ingested]) -> Ingested:
    """The bundle fares as its worst part did."""
    worst = min(results, key=lambda result: _WORST_FIRST.index(result.status))
    reason = worst.reason and in_part(worst.resource, worst.reason)
    rows = sum(result.rows or 0 for result in results)
    whole = Ingested(identity, worst.status, rows=rows, reason=reason, hold=worst.hold, parts=results)
    return replace(whole, failure=worst.failure, our_fault=any(result.our_fault for result in results))
