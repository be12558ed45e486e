"""Find the mistakes in a contract that can be found without a database."""

from collections.abc import Iterator
from pathlib import Path
from zoneinfo import available_timezones

from dqops.messages.errors import Refusal, refusal
from dqops.quality.checks import patterns, rules, sql_rules
from dqops.quality.contracts.files import read_contract
from dqops.quality.contracts.model import Contract, ContractObject
from dqops.quality.contracts.schedules import EXAMPLE_INTERVAL, render_filter
from dqops.quality.contracts.servers import DIALECTS, is_postgres
from dqops.quality.contracts.variables import names_variable
from dqops.settings.yaml_file import FileError


def lint(path: Path) -> list[str]:
    """List the file's problems, each with the file, the place and the cause."""
    try:
        contract = read_contract(path, strict=True)
    except FileError as error:
        return list(error.problems)
    return [f"{path}: {problem}" for table in contract.objects for problem in _lint_object(contract, table)]


def _lint_object(contract: Contract, table: ContractObject) -> Iterator[str]:
    named_rules = [(check.id, check.rule) for check in table.checks]
    if table.row_filter:
        named_rules.append(("rowFilter", rules.Expect(render_filter(table.row_filter, EXAMPLE_INTERVAL))))
    for name, rule in named_rules:
        try:
            _lint_rule(rule, contract)
        except Refusal as refused:
            yield f"object {table.name}, {name}: {refused}"


def _guess_dialect(contract: Contract) -> str:
    """PostgreSQL's, unless the contract has no such server, and one of a type that another engine reads."""
    servers = contract.document.get("servers", ())
    dialects = [DIALECTS[server["type"]] for server in servers if server["type"] in DIALECTS]
    return dialects[0] if dialects and not any(map(is_postgres, servers)) else "postgres"


def _lint_rule(rule: rules.Rule, contract: Contract) -> None:
    match rule:
        case rules.Invalid(pattern=str(pattern)):
            patterns.parse(pattern)
        case rules.Expect(sql) | rules.Scalar(sql) | rules.FailingRows(sql) if not names_variable(
            sql, contract.document
        ):
            sql_rules.validate_rule(rule, [table.name for table in contract.objects], _guess_dialect(contract))
        case rules.OutOfRange() | rules.Age() | rules.Expired() if rule.zone != "UTC":
            if rule.zone not in available_timezones():
                raise refusal("contracts.unknown_zone", zone=rule.zone)
        case rules.Reconcile(options=options):
            for condition in filter(None, (options.where_a, None if rule.server else options.where_b)):
                if not names_variable(condition, contract.document):
                    sql_rules.validate_rule(rules.Expect(condition), (), _guess_dialect(contract))
        case rules.Unsupported() if rule.is_mistake:
            raise Refusal(rule.reason)
