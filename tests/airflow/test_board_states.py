"""The board says how marts and contracts really stand."""

import re

import board_example
from dqops import findings
from dqops.messages import message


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
