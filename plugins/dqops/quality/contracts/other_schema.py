"""Point a contract at another schema, such as the one that a pull request was built in."""

from collections.abc import Mapping
from dataclasses import replace

from dqops.messages.errors import failure
from dqops.quality.contracts.model import Contract
from dqops.quality.contracts.redirect import Redirect
from dqops.quality.contracts.servers import DIALECTS
from dqops.sql.names import Relation

OWN_SCHEMA = ""
"""Among the schemas to move, this stands for the one that all of a contract's objects are in."""


def point_at(contract: Contract, schemas: Mapping[str, str]) -> Contract:
    """Replace schemas wherever the contract names them: in its objects, relationships, rules and row filters."""
    if contract.other_engine and "files" in contract.other_engine:
        raise failure("engines.no_schemas", contract=contract.id)
    own = list(dict.fromkeys(table.relation.schema.lower() for table in contract.objects))
    targets = {old.lower(): new for old, new in schemas.items()}
    if OWN_SCHEMA in targets:
        target, left = targets.pop(OWN_SCHEMA), [name for name in own if name not in targets]
        if len(left) > 1:
            raise failure("ci.several_schemas", contract=contract.id, schemas=left, schema=left[0])
        targets |= dict.fromkeys(left, target)
    if own and targets.keys().isdisjoint(own):
        raise failure("ci.nothing_moved", contract=contract.id, schemas=own)
    used = set()

    def find_target(relation: Relation) -> Relation:
        if target := targets.get(relation.schema.lower()):
            used.add(relation.schema.lower())
        return Relation(target or relation.schema, relation.name)

    dialect = DIALECTS.get(contract.other_engine["type"], "spark") if contract.other_engine else "postgres"
    objects = tuple(map(Redirect(find_target, dialect).apply, contract.objects))
    return replace(contract, objects=objects, original=contract, moved_schemas=frozenset(used))
