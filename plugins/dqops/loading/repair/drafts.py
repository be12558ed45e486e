"""Have the LLM draft a change to a parser. The draft is stored as text, and runs only when a person replays it."""

import difflib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from pydantic import BaseModel

from dqops.core.context import Context
from dqops.core.database import fetch, scalar, to_json
from dqops.core.decisions import record_decision
from dqops.core.resources import resource_id
from dqops.llm.port import ask
from dqops.loading.intake.parsers import Parser, load_parser
from dqops.loading.intake.user_code import valid_reference
from dqops.loading.repair.corpus import SQL, list_examples
from dqops.messages.errors import failure

EXAMPLES = 10
INSTRUCTIONS = """The Python module below parses data files, and fails on some in the way that `signature` names.
Return the whole module, changed as little as possible so that `function` gives the expected columns for such files.
"""


class Rewritten(BaseModel):
    source: str


@dataclass(frozen=True)
class ParserDraft:
    id: int
    signature: str
    parser: str
    source: str
    diff: str


def draft_parser(ctx: Context, user: str, signature: str, parser: str) -> ParserDraft:
    """Ask for a fix to `parser`, a `module:function` in the project, and store it. The parser's file is not changed."""
    path = _find_module_file(ctx.root, parser)
    expected = [example.expected_columns for example in list_examples(ctx, signature)][:EXAMPLES]
    if not expected:
        raise failure("repair.no_example", signature=signature)
    before = path.read_text(encoding="utf-8")
    question = {"signature": signature, "function": parser.partition(":")[2], "expected": expected, "module": before}
    answer = ask(ctx, "code", signature, INSTRUCTIONS + to_json(question), Rewritten, max_tokens=len(before) + 1000)
    after = answer.source.replace("\0", "").rstrip("\n") + "\n"
    name = path.relative_to(ctx.root).as_posix()
    diff = "".join(difflib.unified_diff(before.splitlines(True), after.splitlines(True), f"a/{name}", f"b/{name}"))
    fields = {"signature": signature, "parser": parser, "source": after, "diff": diff}
    with ctx.warehouse.write() as tx:
        draft_id = scalar(tx, SQL["add_draft"], fields | {"user": user})
        record_decision(tx, user, "draft_parser", resource_id("signature", signature), draft=draft_id)
    return ParserDraft(draft_id, **fields)


def list_drafts(ctx: Context, draft_id: int | None = None) -> list[ParserDraft]:
    with ctx.warehouse.read() as tx:
        drafts = fetch(tx, ParserDraft, SQL["drafts"], {"id": draft_id})
    if draft_id is not None and not drafts:
        raise failure("repair.unknown_draft", id=draft_id)
    return drafts


@contextmanager
def load_draft_parser(root: Path, chosen: ParserDraft) -> Iterator[Parser]:
    """Load a draft as a parser, from a temporary folder. This runs the LLM's code with all of the caller's rights."""
    module = f"draft_{uuid4().hex}"
    with TemporaryDirectory(prefix="dqops-") as folder:
        for entry in root.resolve().iterdir():  # so that it can import the project's other modules
            (Path(folder) / entry.name).symlink_to(entry)
        (Path(folder) / f"{module}.py").write_text(chosen.source, encoding="utf-8")
        yield load_parser(Path(folder), f"{module}:{chosen.parser.partition(':')[2]}")


def _find_module_file(root: Path, parser: str) -> Path:
    try:
        path = root.joinpath(*valid_reference(parser).partition(":")[0].split(".")).with_suffix(".py")
    except ValueError:
        raise failure("repair.not_a_function", parser=parser) from None
    if not path.is_file():
        raise failure("repair.no_module", path=str(path))
    return path
