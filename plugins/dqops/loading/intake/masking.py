"""Keep the cells of sensitive columns out of a load's messages and ledger rows."""

from dataclasses import replace

from dqops.core.context import Context
from dqops.core.name_matching import match_key
from dqops.ledger.attempts import ChangeRecord
from dqops.loading.intake.load import Loaded
from dqops.loading.intake.sources import Source
from dqops.loading.registry.renames import Renames
from dqops.messages import Message
from dqops.quality.contracts.classification import UNDECLARED
from dqops.quality.contracts.sensitive import classified_names

MASK = "***"
# The messages that may quote a cell of any column, and in which parameter.
_QUOTE_ANY_CELL = {
    "intake.not_storable": "reason",
    "intake.parser_failed": "reason",
    "registry.header_as_data": "names",
}


def mask_sensitive(ctx: Context, source: Source, loaded: Loaded, renames: Renames) -> Loaded:
    """Each version's table has a name of its own, so a column is sensitive if any contract says so of its name."""
    names = classified_names(ctx)
    if not names:
        return loaded
    keys, is_all = set(map(match_key, names)), bool(source.contract) and UNDECLARED in names
    keys |= {match_key(old) for old, new in renames.items() if match_key(new) in keys}

    def is_sensitive(column: object) -> bool:
        return is_all or match_key(str(column)) in keys

    def mask_message(text: Message) -> Message:
        if text.code == "formats.in_part":
            return Message(text.code, {**text.params, "reason": mask_message(text.params["reason"])})
        if quoting := _QUOTE_ANY_CELL.get(text.code):
            return Message(text.code, {**text.params, quoting: MASK})
        if not is_sensitive(text.params.get("column")):
            return text
        return Message(text.code, {name: MASK if name.startswith("value") else v for name, v in text.params.items()})

    def mask_change(change: ChangeRecord) -> ChangeRecord:
        columns = [change.field] if change.field else loaded.names  # a dropped row quotes all of its cells
        if not any(map(is_sensitive, columns)):
            return change
        examples = [{key: value if key == "row" else MASK for key, value in each.items()} for each in change.examples]
        return change._replace(examples=examples)

    return replace(
        loaded,
        rejection=loaded.rejection and mask_message(loaded.rejection),
        doubts=list(map(mask_message, loaded.doubts)),
        changes=list(map(mask_change, loaded.changes)),
    )
