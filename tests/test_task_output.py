"""What a task logs, raises, returns and records is read by viewers, so it holds nothing that may quote the data."""

import logging
import traceback

import psycopg
import pytest

from dqops.core.summary import without_text
from dqops.findings import Unevaluated
from dqops.findings.redaction import without_values
from dqops.messages import message
from dqops.messages.errors import describe, failure, refusal
from dqops.stages.runner import Stage, run_stage

CELL = "a-cell"


def test_a_summary_keeps_counts_and_ids_and_hides_any_other_text():
    counts = {"rows": 3, "score": None, "by_check": {"late": 1}, "with_findings": ["mart::sales"], "status": "held"}
    assert without_text(counts) == counts
    assert without_text({"problems": [f"shop::orders: {CELL}"]}) == {"problems": ["shop::orders: [hidden]"]}
    assert CELL not in str(without_text({"errors": [CELL], "a_future_key": {"deep": [{"text": CELL}]}}))


def test_a_run_is_recorded_without_the_causes_that_its_caller_gets(ctx, db):
    def crash(ctx, units):
        raise ValueError(CELL)

    assert run_stage(Stage.rehearsed("one", lambda ctx: [], lambda *_: {"problems": [CELL]}), ctx)["problems"] == [CELL]
    with pytest.raises(ValueError, match=CELL):
        run_stage(Stage.rehearsed("two", lambda ctx: [], crash), ctx)
    runs = db.execute("select summary, error from dqops.stage_runs order by id").fetchall()
    assert runs == [({"problems": ["[hidden]"]}, None), ({}, "[hidden]")]
    assert db.execute("select params ->> 'error' from dqops.open_findings").fetchall() == [(CELL,)]


def test_a_task_logs_counts_and_ids_and_no_cause(caplog):
    from dqops.operators.task_log import hiding_values

    log, error = logging.getLogger("dqops.future"), ValueError(CELL)
    with hiding_values():
        for cause in (error, describe(error), f"bad value {CELL}", [CELL], Unevaluated("mart::m", CELL)):
            log.warning("%s has %d: %s", "mart::sales", 3, cause, exc_info=error)
    assert caplog.text.count("mart::sales has 3") == 5
    assert CELL not in caplog.text
    log.warning("%s", error)
    assert CELL in caplog.text


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        (KeyError(CELL), "KeyError"),
        (psycopg.errors.InvalidTextRepresentation(CELL), "InvalidTextRepresentation"),
        (psycopg.OperationalError("connection refused"), "connection refused"),
        (failure("marts.sql_failed", error=CELL), "The build failed"),
        (refusal("intake.wrong_type", row=7, column=CELL, value=CELL, type="integer"), "7"),
    ],
)
def test_a_task_fails_without_quoting_the_data(error, shown):
    from dqops.operators.task_log import hiding_values

    with pytest.raises(Exception, match=shown) as raised, hiding_values():
        raise error from ValueError(CELL)
    assert CELL not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("code", ["holds.columns_gained", "drift.removed", "intake.columns_lost"])
def test_column_names_from_a_file_are_hidden_since_they_may_be_cells(code):
    assert CELL not in without_values(message(code, columns=[CELL])).text()
