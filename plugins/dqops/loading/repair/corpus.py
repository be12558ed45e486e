"""Export and replay the regression corpus: files that broke a parser, each with the columns that it should give."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from pydantic import TypeAdapter

from dqops.core.context import Context
from dqops.core.database import fetch, to_json
from dqops.core.name_matching import match_key
from dqops.core.queries import queries
from dqops.loading.intake.evidence import retrieve, temporary_file
from dqops.loading.intake.parsers import Parser, limits_of
from dqops.loading.intake.sources import ParseSettings
from dqops.loading.registry.fingerprint import file_hash
from dqops.messages.errors import DqopsError, Refusal, describe, failure, refusal

SQL = queries("loading/repair/corpus")
INDEX = "corpus.json"


@dataclass(frozen=True)
class Example:
    repair_id: int
    resource: str
    version: int
    signature: str
    source_file_hash: str
    evidence_address: str | None
    source_location: str | None
    parse_settings: Mapping[str, Any]
    wrong_columns: Sequence[str]
    expected_columns: Sequence[str]

    @property
    def file_name(self) -> str:
        return PurePosixPath(self.source_file_hash).name


@dataclass(frozen=True)
class Replayed:
    repair_id: int
    resource: str
    status: Literal["pass", "reproduces", "differs", "error", "refused"]
    """`reproduces`: the parser gave the same wrong columns again. `refused`: the file is missing, or was altered."""
    columns: Sequence[str] = ()
    reason: str | None = None


def list_examples(ctx: Context, signature: str | None = None) -> list[Example]:
    """List one example for each applied repair that was not reverted, and whose file was kept."""
    with ctx.warehouse.read() as tx:
        return fetch(tx, Example, SQL["examples"], {"signature": signature})


def export(ctx: Context, folder: Path, signature: str | None = None) -> tuple[list[Example], list[str]]:
    """Write each file under its hash, beside an index. Returns the examples written, and why any others were not."""
    if folder.exists() and any(folder.iterdir()):
        raise failure("repair.folder_not_empty", folder=str(folder))
    if ctx.persist:
        folder.mkdir(parents=True, exist_ok=True)
    written, skipped = [], []
    for example in list_examples(ctx, signature):
        try:
            with _retrieve_file(ctx, example) as path:
                if ctx.persist:
                    shutil.copyfile(path, folder / example.file_name)
            written.append(replace(example, evidence_address=None))
        except DqopsError as error:
            skipped.append(f"repair {example.repair_id}: {error}")
    if ctx.persist:
        (folder / INDEX).write_text(to_json(written, indent=2), encoding="utf-8")
    return written, skipped


def replay(ctx: Context, parser: Parser, signature: str | None = None, folder: Path | None = None) -> list[Replayed]:
    """Run a candidate parser over the warehouse's corpus, or over one that was exported to `folder`."""
    chosen = _read_index(folder) if folder else list_examples(ctx)
    return [
        _replay_example(ctx, parser, example, folder) for example in chosen if signature in (None, example.signature)
    ]


def _read_index(folder: Path) -> list[Example]:
    try:
        return TypeAdapter(list[Example]).validate_python(json.loads((folder / INDEX).read_bytes()))
    except (OSError, ValueError) as error:
        raise failure("repair.not_a_corpus", folder=str(folder), reason=describe(error)) from None


def _replay_example(ctx: Context, parser: Parser, example: Example, folder: Path | None) -> Replayed:
    result = Replayed(example.repair_id, example.resource, "refused")
    settings = ParseSettings(**{key: value for key, value in example.parse_settings.items() if key != "parser"})
    try:
        with _copy_exported_file(folder, example) if folder else _retrieve_file(ctx, example) as path:
            try:
                columns = parser.open(path, settings, limits_of(ctx.settings)).names
            except Refusal as refused:
                return replace(result, status="error", reason=str(refused))
    except (DqopsError, OSError) as error:
        return replace(result, reason=str(error))
    # The user's own loader may spell names differently, so spelling does not count against the parser.
    if list(map(match_key, columns)) == list(map(match_key, example.expected_columns)):
        return replace(result, status="pass", columns=columns)
    if list(columns) == list(example.wrong_columns):
        return replace(result, status="reproduces", columns=columns)
    return replace(result, status="differs", columns=columns)


@contextmanager
def _copy_exported_file(folder: Path, example: Example) -> Iterator[Path]:
    """Yield a temporary copy of an exported file, after checking its hash."""
    file, expected = folder / example.file_name, example.source_file_hash
    with temporary_file(example.source_location or "") as copy:
        shutil.copyfile(file, copy)
        if (actual := file_hash(copy)) != expected:
            raise refusal("intake.evidence_mismatch", address=str(file), expected=expected, found=actual)
        yield copy


def _retrieve_file(ctx: Context, example: Example) -> AbstractContextManager[Path]:
    return retrieve(ctx, example.source_file_hash, example.evidence_address, example.source_location)
