"""The board says how marts and contracts really stand."""

import json
import re
from datetime import UTC, datetime

import board_example
from dqops import findings
from dqops.messages import message
from dqops.stages.runner import record_run


def state_of(user, mart):
    """A mart's badges, which its page and the list must agree on."""
    pages = user.get("marts/view", params={"id": f"mart::{mart}"}), user.get("marts", params={"q": mart})
    heading, row = pages[0].text.partition("<h1>")[2].partition("</div>")[0], pages[1].text.partition("<tbody>")[2]
    own, listed = (re.findall(r'class="badge \w+">([^<]+)', part) for part in (heading, row))
    assert own == listed
    return own


def test_a_mart_is_clean_only_if_nothing_is_known_against_it(session, airflow, project, ctx, db, mart):
    mart("one", "select 1 as n")
    mart("two", "select 2 as n", serving={"blocked": True, "blocked_reason": "It is wrong."})
    project.json("build")
    project.json("run", "mart_audit")
    editor, page = session("editor"), "marts/view?id=mart::one"
    assert (state_of(editor, "one"), state_of(editor, "two")) == (["Clean"], ["Blocked"])

    project.write("dqops.yaml", "reader_roles: [nobody_at_all]")
    assert "is running" in editor.form(page, "marts/rebuild")(mart="one").text
    assert "is running" not in editor.get("marts/view?id=mart::two").text
    airflow.wait("the run", lambda: "data-refresh" not in editor.get(page).text)
    assert state_of(editor, "one") == ["Build failed"] and "editor started has failed" in editor.get(page).text
    project.write("dqops.yaml", "")
    project.json("build", "one")
    assert state_of(editor, "one") == ["Clean"] and "has failed" not in editor.get(page).text

    gap = findings.Unevaluated("mart::one", message("core.locked"))
    findings.store(ctx, findings.evaluation(ctx, "expectations", ["mart::one"], [], [gap]))
    assert state_of(editor, "one") == ["Not all evaluated"]
    assert gap.message.text() in editor.get(page).text
    assert gap.message.text() in session("viewer").get("gaps", params={"run": ctx.run_id}).text

    for name in ("one", "new"):
        project.write(f"marts/{name}.yaml", f"id: {name}\nsqll: select 1")
        shown = editor.get(f"marts/view?id=mart::{name}").text
        assert state_of(editor, name)[0] == "Its file is not valid"
        assert "did you mean sql" in shown and ">Rebuild<" not in shown


def test_an_invalid_contracts_page_gives_its_error(session, project, db):
    board_example.failing_contract(project, db)
    file = project.root / "contracts" / "hr.yaml"
    project.write("contracts/people.yaml", file.read_text() + "schema: []\n")
    file.unlink()
    viewer = session("viewer")
    assert "schema is given twice" in viewer.get("contracts/view?id=hr").text
    assert "Its file is not valid" in viewer.get("contracts").text
    assert viewer.get("contracts/view?id=h").status_code == 404


def test_a_mart_that_fails_its_contract_is_clean_on_no_page(session, project, mart):
    mart("one", "select null::integer as n")
    mart("two", "select count(*) as n from {{ ref('one') }} as one")
    project.json("build")
    project.json("run", "mart_audit")
    server = {"server": "w", "type": "postgres", "host": "h", "port": 1, "database": "w", "schema": "mart"}
    contract = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "c", "version": "1", "status": "active"}
    one = {"name": "one", "properties": [{"name": "n", "required": True}]}
    project.write("contracts/c.yaml", json.dumps(contract | {"servers": [server], "schema": [one]}))
    project.json("check", "c", exit_code=1)
    (project.root / "marts" / "lost.yaml").symlink_to("nowhere")
    viewer = session("viewer")
    assert viewer.get("marts").status_code == 200, "a link that leads nowhere is one invalid file"
    assert state_of(viewer, "one") == ["1 failing"]
    assert "1 failing" in viewer.get("tables?q=one").text
    assert re.findall(r">Mart · ([^<]+)", viewer.get("marts/view?id=mart::two").text) == ["Failed", "Clean"]


def test_a_source_and_a_finding_say_what_was_not_evaluated(session, project, ctx):
    board_example.load_sales(project, 10)
    problem = findings.Finding("shop::sales", "null_share", "warn", message("core.plain", text="It is empty."))
    findings.store(ctx, findings.Evaluation("drift", ["shop::sales"], [problem]))
    gap = findings.Unevaluated("shop::sales", message("core.locked"))
    findings.store(ctx, findings.evaluation(ctx, "drift", ["shop::sales"], [], [gap]))
    [finding] = project.json("findings", "--check", "null_share")["findings"]
    for page in ("tables/view?id=shop::sales", f"findings/{finding['id']}"):
        assert gap.message.text() in session("viewer").get(page).text, page


def test_a_resolved_finding_leads_to_its_return(session, ctx):
    problem = findings.Finding("mart::m", "mart_missing", "critical", message("audit.never_built", mart="m"))
    for found in ([problem], [], [problem]):
        findings.store(ctx, findings.Evaluation("mart_audit", ["mart::m"], found))
    assert 'href="/dqops/findings/2">Came back' in session("viewer").get("findings/1").text


def test_an_earlier_nights_crash_has_its_own_cause(session, ctx, db):
    for error in ("the disk is full", None):
        record_run(ctx, "drift", datetime.now(UTC), {}, error=error)
    db.execute(
        """delete from dqops.stage_runs where error is null;
        update dqops.stage_runs
        set started_at = started_at - interval '25h', finished_at = finished_at - interval '25h';
        update dqops.ingestion_findings
        set first_seen_at = first_seen_at - interval '25h', resolved_at = resolved_at - interval '2h'"""
    )
    record_run(ctx, "drift", datetime.now(UTC), {}, error="the login has expired")
    editor = session("editor")
    earlier, today = (editor.get("night", params={"back": days}).text.partition('"steps"')[2] for days in (1, 0))
    assert "the disk is full" in earlier and "the login has expired" in today
