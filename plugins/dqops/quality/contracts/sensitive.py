"""Decide which columns are sensitive."""

from dqops.core.context import Context
from dqops.quality.contracts import flags
from dqops.quality.contracts.odcs import Element, get_custom
from dqops.sql.names import Relation

OPEN_CLASSIFICATIONS = ("public", "open", "internal", "unclassified", "none", "")
SENSITIVE_TAGS = ("pii", "phi", "pci", "sensitive")


def sensitive_columns(ctx: Context) -> dict[Relation, frozenset[str]]:
    """The columns that the project's contracts classify as sensitive, by relation in lower case."""
    from dqops.quality.contracts.files import contract_files

    columns: dict[Relation, frozenset[str]] = {}
    for contract in contract_files(ctx)[0]:
        for table in contract.objects:
            relation = table.relation.folded
            columns[relation] = columns.get(relation, frozenset()) | table.sensitive
    return columns


def classified_columns(element: Element) -> frozenset[str]:
    """The columns that one object of a contract classifies as sensitive."""
    return frozenset(flags.column_name(prop) for prop in element.get("properties", ()) if _is_sensitive(prop, element))


def _is_sensitive(prop: Element, parent: Element) -> bool:
    classification = prop.get("classification") or get_custom(parent, "classification") or ""
    return (
        str(classification).strip().lower() not in OPEN_CLASSIFICATIONS
        or any(str(tag).lower() in SENSITIVE_TAGS for tag in prop.get("tags", ()))
        or any(_is_sensitive(inner, prop) for inner in flags.nested_properties(prop))
    )
