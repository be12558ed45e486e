"""The project's contracts as one run of builds sees them, and the check of those that cover what a mart read."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from dqops.marts.inputs import InputTable
from dqops.messages import Message, message
from dqops.quality.candidates.contract_checks import MartContracts
from dqops.quality.checks import rules
from dqops.quality.checks.model import Result
from dqops.quality.contracts import scores
from dqops.quality.contracts.files import FOLDER, Files, contract_files, project_contracts
from dqops.quality.contracts.model import Contract
from dqops.quality.contracts.runs import TRANSIENT, evaluate
from dqops.quality.contracts.sensitive import classified_names
from dqops.settings.yaml_file import yaml_files
from dqops.sql.names import Relation

MAX_LISTED_CHECKS = 5

Fault = tuple[str, Message]  # a resource, and what is wrong with it


class BuildContracts(MartContracts):
    """Every build asks about all the contract files, so they are read once for the run."""

    @cached_property
    def digest(self) -> str:
        settings = self.ctx.settings
        files = [(path, path.read_bytes()) for path in yaml_files(self.ctx.root / FOLDER)]
        described = files, settings.contracts.model_dump_json(), settings.schema_checks
        return hashlib.sha256(repr(described).encode()).hexdigest()

    @cached_property
    def classified_names(self) -> set[str]:
        return classified_names(self.ctx)

    def check_inputs(self, tables: Sequence[InputTable]) -> tuple[list[Fault], bool]:
        """Return a reason for each resource that fails a contract, and whether no check met a lock or a timeout."""
        if not tables:
            return [], True
        by_relation = {table.relation.folded: table for table in tables}
        contracts, invalid = project_contracts(self.ctx, self._written)
        faults, finished = [], True
        for path in invalid:  # a table that it names has not been checked
            words = set(re.findall(r"[\w-]+", path.read_text("utf-8", errors="replace").lower()))
            reasons = [message("marts.contract_unreadable", file=path.name)]
            for table in (table for name, table in by_relation.items() if name.name in words):
                reason = message("inputs.table_failed", table=str(table.relation), reasons=reasons)
                faults.append((table.resource_id, reason))
        for contract in contracts:
            for table, failed in self._find_failures(contract, by_relation):
                ids = [result.check.id for result in failed[:MAX_LISTED_CHECKS]]
                reason = message("inputs.contract_failed", table=str(table.relation), contract=contract.id, checks=ids)
                faults.append((table.resource_id, reason))
                finished &= not any(result.message and result.message.code in TRANSIENT for result in failed)
        return faults, finished

    @cached_property
    def _written(self) -> Files:
        return contract_files(self.ctx)

    def _find_failures(
        self, contract: Contract, tables: Mapping[Relation, InputTable]
    ) -> Iterator[tuple[InputTable, list[Result]]]:
        covered = [each for each in contract.objects if each.relation.folded in tables]
        if not covered or not contract.is_in_warehouse(self.ctx.settings.contracts):
            return
        run = evaluate(self.ctx, contract, objects=[each.name for each in covered], samples=0)
        for each in covered:
            results = (out.result for out in run.outcomes if out.object and out.object.name == each.name)
            if failed := list(filter(_holds, results)):
                yield tables[each.relation.folded], failed


def _holds(result: Result) -> bool:
    """A late table is no reason: the build that is served has data that is no newer."""
    return scores.blocks(result) and not isinstance(result.check.rule, rules.Age)
