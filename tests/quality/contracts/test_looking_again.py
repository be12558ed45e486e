"""Nights of checking a table that is large enough to be worth a proof, from the command line."""

CONTRACT = "schema: [{name: t, properties: [{name: id, required: true, unique: true}]}]"


def test_later_runs_read_the_new_rows_and_say_so(project, db, contract):
    contract(CONTRACT)
    db.execute("create table t with (fillfactor = 10) as select i as id, '' as pad from generate_series(1, 14850) as i")

    def check(*options, exit_code=1):
        checks = project.json("check", "shop", *options, exit_code=exit_code)["checks"]
        return [(each["failed_rows"], each["share_read"]) for each in checks if each["kind"] in ("required", "unique")]

    assert check(exit_code=0) == [(0, 1), (0, 1)]
    db.execute("insert into t select i from generate_series(14850, 14999) as i")
    before = project.state()
    text = project.cli("check", "shop", "--no-persist").output
    assert "Read 1% of the rows." in text
    assert "from the last look: 2. They read at most 1% of the rows." in text
    assert project.state() == before
    assert check() == [(0, 0.01), (2, 0.01)]
    assert check() == [(0, 0), (2, 0)]
    assert project.json("review", "show", 2)["checks"][0]["share_read"] == 0
    assert check("--whole") == [(0, 1), (2, 1)]

    db.execute("update dqops.check_looks set looked_at = now() - interval '40 days'")
    project.json("maintain", "runs")
    assert check() == [(0, 1), (2, 1)]
