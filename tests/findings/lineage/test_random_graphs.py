"""Random views, faults and nights, compared with plain Python that knows where each column comes from."""

import random
import re

import pytest

from dqops import findings
from dqops.findings import Finding
from dqops.findings.lineage.incidents import Incidents
from dqops.messages import message
from dqops.stages.alert import STAGE
from dqops.stages.runner import run_stage

COLUMNS = "abc"
CLAUSES = {"nulls": {"share": 0.5, "usual": 0}, "level": {"ratio": 9}, "silence": {"hours": 24}}


def make_graph(db, dice):
    """Return, for each relation and each of its columns, the set of itself and all that is upstream of it."""
    upstream = {}
    for node in range(10):
        upstream |= {(node, column): {(node, column)} for column in (None, *COLUMNS)}
        if node < 2:
            db.execute(f"create table t{node} (a int, b int, c int)")
            continue
        parents = dict(zip("xy", dice.sample(range(node), 2), strict=True))
        outputs = {column: [(dice.choice("xy"), dice.choice(COLUMNS)) for _ in range(2)] for column in COLUMNS}
        listed = ", ".join(f"{' + '.join(map('.'.join, inputs))} as {name}" for name, inputs in outputs.items())
        tables = ", ".join(f"{alias} as (select * from t{parent})" for alias, parent in parents.items())
        db.execute(f"create view t{node} as with {tables} select {listed} from x, y")
        upstream[node, None].update(*(upstream[parent, None] for parent in parents.values()))
        for name, inputs in outputs.items():
            upstream[node, name].update(*(upstream[parents[alias], column] for alias, column in inputs))
    return upstream


def make_finding(fault, severity):
    kind, node, column = fault
    clause = message(f"monitors.{kind}", column=column, **CLAUSES[kind])
    told = {"table": "t", "when": "2026-03-10", "clauses": [clause], "query": "", "resource": "", "version": ""}
    return Finding(
        f"watch::public.t{node}", "anomaly", severity, message("monitors.anomaly", **told), f"{kind}{column}"
    )


@pytest.mark.parametrize("seed", range(3))
def test_only_true_effects_are_folded_and_no_alert_is_lost(project, ctx, db, seed):
    dice = random.Random(seed)
    upstream = make_graph(db, dice)
    possible = [
        (kind, node, column) for kind in CLAUSES for node, column in upstream if (kind == "silence") != bool(column)
    ]
    inbox, faults, folded = project.clients.inbox.messages, {}, 0
    project.write("dqops.yaml", "alerts: {max_per_run: 100}")
    ctx = project.context()

    def explains(cause, effect):
        return cause != effect and cause[0] == effect[0] and cause[1:] in upstream[effect[1:]]

    for _ in range(8):
        faults = {fault: severity for fault, severity in faults.items() if dice.random() < 0.7}
        faults |= {
            fault: dice.choice(["warn", "critical"]) for fault in dice.sample(possible, 5) if fault not in faults
        }
        found = {fault: make_finding(fault, severity) for fault, severity in faults.items()}
        with ctx.warehouse.write() as tx:
            resources = findings.resources_with_findings(tx, "test")
            findings.record(tx, findings.Evaluation("test", resources, list(found.values())))
        by_key = {(each.resource_id, each.key): fault for fault, each in found.items()}
        members = {
            by_key[each.row.resource_id, each.row.finding_key]: each
            for each in Incidents(ctx.warehouse).members.values()
        }
        fault_of = {member: fault for fault, member in members.items()}
        for fault, member in members.items():
            assert bool(member.cause) == any(explains(other, fault) for other in faults)
            assert all(explains(fault_of[cause], fault) for cause in member.causes)
            folded += bool(member.cause)

        inbox.clear()
        heard_before = {row.finding_id for row in db.execute("table dqops.alert_outbox")}
        run_stage(STAGE, ctx)
        assert run_stage(STAGE, ctx)["sent"] == 0
        status = {row.finding_id: row.status for row in db.execute("table dqops.alert_outbox")}
        for fault, member in members.items():
            assert status[member.row.id] in (("sent", "folded") if member.cause else ("sent",))
            is_covered = any(faults[other] == "critical" and explains(other, fault) for other in faults)
            if faults[fault] == "critical" and member.row.id not in heard_before and not is_covered:
                assert re.search(rf"{member.row.resource_id}\b", "\n".join(inbox))
    assert folded
