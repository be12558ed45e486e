"""Everything that can be known to be wrong with a contract without a database."""

from collections.abc import Iterator
from pathlib import Path
from zoneinfo import available_timezones

from dqops.messages.errors import Refusal, refusal
from dqops.quality.checks import patterns, rules, sql_rules
from dqops.quality.contracts.files import read_contract
from dqops.quality.contracts.model import Contract, ContractObject
from dqops.quality.contracts.schedules import EXAMPLE_INTERVAL, rendered
from dqops.settings.yaml_file import FileError

# Skips that come from a slip of the pen, as opposed to a part of the standard that dqops does not run.
MISTAKES = ("unknown_keys", "unknown_form", "one_comparator", "not_a_list", "not_a_range")


def lint(path: Path) -> list[str]:
    """The file's problems, each naming the file, the place and the cause. Empty when there are none."""
    try:
        contract = read_contract(path)
    except FileError as error:
        return list(error.problems)
    return [f"{path}: {problem}" for each in contract.objects for problem in _problems(contract, each)]


def _problems(contract: Contract, checked: ContractObject) -> Iterator[str]:
    objects = [each.name for each in contract.objects]
    subjects = [(check.id, check.rule) for check in checked.checks]
    if checked.row_filter:
        subjects.append(("rowFilter", rules.Expect(rendered(checked.row_filter, EXAMPLE_INTERVAL))))
    for name, rule in subjects:
        try:
            _vet(rule, objects)
        except Refusal as refused:
            yield f"object {checked.name}, {name}: {refused}"


def _vet(rule: rules.Rule, objects: list[str]) -> None:
    match rule:
        case rules.Invalid(pattern=str(pattern)):
            patterns.parse(pattern)
        case rules.Expect() | rules.Scalar() | rules.FailingRows():
            sql_rules.vet(rule, objects)
        case rules.OutOfRange() | rules.Age() | rules.Expired() if rule.zone != "UTC":
            if rule.zone not in available_timezones():
                raise refusal("contracts.unknown_zone", zone=rule.zone)
        case rules.Unsupported() if rule.reason.code.removeprefix("contracts.") in MISTAKES:
            raise Refusal(rule.reason)
