from dqops.loading.drift.retention import clear_old
from dqops.loading.repair.retention import prune_versions


def history(portal):
    """Versions 1 to 3 are healthy, 4 has a title, and 5 is its repair."""
    for count in (198, 199, 200):
        portal.publish([portal.names, *portal.rows(count)])
        portal.night()
    portal.trust("title_as_columns")
    portal.titled()
    portal.night()


def test_pruning_is_off_by_default_and_leaves_what_a_revert_or_a_view_needs(portal, project, db):
    history(portal)
    assert prune_versions(project.context()) == {"tables": 0}
    project.write("dqops.yaml", "keep_raw_versions: 1")
    assert prune_versions(project.context(persist=False)) == {"tables": 2}
    [(first,)] = db.execute("select table_name from dqops.raw_table_versions where version = 1")
    db.execute(f"create view mine as table raw.{first}")
    pruned = prune_versions(project.context())
    assert (pruned["tables"], pruned["kept"]) == (1, 1)
    project.json("repair", "revert", 1)
    assert portal.live() == [portal.names, *portal.rows(200)]


def test_old_snapshots_go_unless_something_needs_them(portal, project, db):
    history(portal)
    assert clear_old(project.context()) == {"snapshots": 0}
    db.execute("update dqops.schema_snapshots set taken_at = now() - interval '2 years'")
    assert clear_old(project.context(persist=False)) == clear_old(project.context()) == {"snapshots": 2}
    assert portal.night()["drift"]["snapshots"] == 0
    assert [row.version for row in db.execute("select version from dqops.schema_snapshots order by 1")] == [3, 4, 5]
