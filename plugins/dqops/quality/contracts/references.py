"""Resolve a contract's references to objects and properties, and turn its relationships into checks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dqops.messages.errors import Refusal, refusal
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check
from dqops.quality.contracts.flags import column_name, schema_check
from dqops.quality.contracts.mistakes import cannot_run
from dqops.quality.contracts.odcs import Element
from dqops.sql.names import Relation


@dataclass(frozen=True)
class ContractNames:
    """Resolves the names in a contract to tables and columns. `schema` is the default one for its objects."""

    schema: str
    objects: Sequence[Element]
    are_files: bool = False

    def relation(self, element: Element) -> Relation:
        """The table of an object. A physical name may include its own schema, unless it names a file."""
        if self.are_files:
            return Relation(self.schema, column_name(element))
        *qualifiers, table = column_name(element).split(".")
        return Relation(qualifiers[-1] if qualifiers else self.schema, table)

    def column(self, reference: str) -> tuple[Relation, str]:
        """Resolve `object.property`, `schema.table.column` or `/schema/<id>/properties/<id>` to a table and column."""
        if "#" in reference:
            raise refusal("contracts.other_contract", reference=reference)
        match reference.strip("/").split("/"), reference.split("."):
            case ["schema", object_id, "properties", property_id], _:
                element = find_element(self.objects, object_id)
                if element and (prop := find_element(element.get("properties", ()), property_id)):
                    return self.relation(element), column_name(prop)
            case [_], [table, column]:
                element = find_element(self.objects, table) or {"name": table}
                prop = find_element(element.get("properties", ()), column) or {"name": column}
                return self.relation(element), column_name(prop)
            case [_], [schema, table, column] if not find_element(self.objects, schema):
                return Relation(schema, table), column
            case (["schema", _, "properties", _, "properties", *_], _) | ([_], [_, _, _, *_]):
                raise refusal("contracts.other_contract", reference=reference)
        raise refusal("contracts.unknown_reference", reference=reference)


def find_element(elements: Sequence[Element], name: str) -> Element | None:
    matches = (element for key in ("name", "id", "physicalName") for element in elements if element.get(key) == name)
    return next(matches, None)


def relationship_checks(element: Element, names: ContractNames) -> Iterator[Check]:
    own = names.relation(element)
    for prop in element.get("properties", ()):
        for relationship in prop.get("relationships", ()):
            for target in _as_list(relationship["to"]):  # each target is a foreign key of its own
                yield _build_check(relationship, names, own, [target], column_name(prop))
    for relationship in element.get("relationships", ()):
        yield _build_check(relationship, names, own, _as_list(relationship["to"]), None)


def _build_check(link: Element, names: ContractNames, own: Relation, targets: list[str], column: str | None) -> Check:
    rule: rules.Rule
    try:
        sources = [(own, column)] if column else [names.column(source) for source in _as_list(link["from"])]
        keys = [names.column(target) for target in targets]
        parents = {relation for relation, _ in keys}
        if {relation for relation, _ in sources} != {own} or len(parents) != 1 or len(sources) != len(keys):
            raise refusal("contracts.uneven_relationship")
        rule = rules.Orphans(tuple(name for _, name in sources), parents.pop(), tuple(name for _, name in keys))
    except Refusal as refused:
        rule = cannot_run(refused.message, column)
    return schema_check("relationship", rule, link.get("id", ""))


def _as_list(references: str | list[str]) -> list[str]:
    return [references] if isinstance(references, str) else references
