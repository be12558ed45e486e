"""How one part of a contract points at another, and the relationships that do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dqops.messages.errors import Refusal, refusal
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check
from dqops.quality.contracts.flags import column_name, schema_check
from dqops.quality.contracts.odcs import Element
from dqops.sql.names import Relation


@dataclass(frozen=True)
class Names:
    """A contract's objects, and the schema that its tables are in."""

    schema: str
    objects: Sequence[Element]

    def relation(self, element: Element) -> Relation:
        """A physical name may bring its own schema."""
        *qualifiers, table = column_name(element).split(".")
        return Relation(qualifiers[-1] if qualifiers else self.schema, table)

    def column(self, reference: str) -> tuple[Relation, str]:
        """From `object.property`, `schema.table.column` or `/schema/<id>/properties/<id>`."""
        match reference.strip("/").split("/"), reference.split("."):
            case ["schema", object_id, "properties", property_id], _:
                element = find(self.objects, object_id)
                if element and (prop := find(element.get("properties", ()), property_id)):
                    return self.relation(element), column_name(prop)
            case [_], [table, column]:
                element = find(self.objects, table) or {"name": table}
                return self.relation(element), column_name(
                    find(element.get("properties", ()), column) or {"name": column}
                )
            case [_], [schema, table, column] if not find(self.objects, schema):
                return Relation(schema, table), column
        raise refusal("contracts.unknown_reference", reference=reference)


def find(elements: Sequence[Element], name: str) -> Element | None:
    matches = (element for key in ("name", "id", "physicalName") for element in elements if element.get(key) == name)
    return next(matches, None)


def relationships(element: Element, names: Names) -> Iterator[Check]:
    own = names.relation(element)
    for prop in element.get("properties", ()):
        for relationship in prop.get("relationships", ()):
            for target in _several(relationship["to"]):  # one column that points at several is several keys
                yield _check(relationship, names, own, [target], column_name(prop))
    for relationship in element.get("relationships", ()):
        yield _check(relationship, names, own, _several(relationship["to"]), None)


def _check(relationship: Element, names: Names, own: Relation, targets: list[str], column: str | None) -> Check:
    rule: rules.Rule
    try:
        ours = [(own, column)] if column else [names.column(source) for source in _several(relationship["from"])]
        theirs = [names.column(target) for target in targets]
        parents = {relation for relation, _ in theirs}
        if {relation for relation, _ in ours} != {own} or len(parents) != 1 or len(ours) != len(theirs):
            raise refusal("contracts.uneven_relationship")
        rule = rules.Orphans(tuple(name for _, name in ours), parents.pop(), tuple(name for _, name in theirs))
    except Refusal as refused:
        rule = rules.Unsupported(refused.message, column)
    return schema_check("relationship", rule, relationship.get("id", ""))


def _several(references: str | list[str]) -> list[str]:
    return [references] if isinstance(references, str) else references
