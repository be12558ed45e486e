"""Cause findings, follow their remedies, and see what is left.

The cases of a scene share one project and the same few runs of the chain. Each has a name of its own, which stands for
`$` in its steps.
"""

import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import yaml


@dataclass
class Case:
    code: str
    """Of the finding's message."""
    cause: Sequence[Callable]
    words: str
    """What the remedy must say, for `follow` to be what it says."""
    follow: Sequence[Callable]
    before: Sequence[Callable] = ()
    """Sets up the healthy state that comes before the cause."""
    then: Callable | None = None
    """Checks the data afterwards."""
    leaves: Sequence[str] = ()
    """The codes that may rightly be open afterwards."""
    place: str | None = None
    """Text on the line that the finding must name."""


@dataclass
class Scene:
    name: str
    stages: str
    cases: Sequence[Case]
    settings: dict = field(default_factory=dict)
    setup: Sequence[Callable] = ()
    healthy_runs: int = 1
    faulty_runs: int = 1


@dataclass
class Play:
    """One case in progress. Every step is a function of it."""

    project: object
    db: object
    monkeypatch: object
    exits: ExitStack
    name: str
    finding: dict | None = None
    kept: dict = field(default_factory=dict)
    """What a step leaves for later ones, such as a server."""

    def fill(self, value):
        match value:
            case str():
                return value.replace("$", self.name).replace("PORTAL", self.kept.get("url", ""))
            case dict():
                return {self.fill(key): self.fill(each) for key, each in value.items()}
            case list():
                return [self.fill(each) for each in value]
        return value

    def edit(self, name, change):
        path = self.project.root / self.fill(name)
        document = yaml.load(path.read_text(), yaml.CSafeLoader) if path.exists() else {}
        change(document)
        self.project.write(path, yaml.dump(document, Dumper=yaml.CSafeDumper, sort_keys=False))


@dataclass
class Quoted:
    """Run the remedy's command that starts so, as a shell would split it. `blanks` are those that a person fills in."""

    start: str
    prints: str = ""
    exit_code: int = 0
    blanks: dict = field(default_factory=dict)

    def __call__(self, play):
        commands = re.findall(r"`([^`]+)`", play.finding["remediation"])
        command = next(each for each in commands if each.startswith(self.start))
        arguments = [play.fill(self.blanks.get(word, word)) for word in shlex.split(command)[1:]]
        result = play.project.cli(*arguments)
        assert result.exit_code == self.exit_code, result.output
        assert play.fill(self.prints) in result.output, result.output


def sql(statement):
    """Its writes are counted at once, or they could later pass for new ones."""
    return lambda play: play.db.execute(play.fill(f"{statement}; select pg_stat_force_next_flush()"))


def gives(query, *values):
    def check(play):
        assert tuple(play.db.execute(play.fill(query)).fetchone()) == values

    return check


def quoted_query(rows):
    def run(play):
        assert play.db.execute(play.finding["remediation"].partition("See the rows with: ")[2]).rowcount == rows

    return run


def write(name, content):
    def step(play):
        path, made = play.project.root / play.fill(name), content() if callable(content) else content
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(made if isinstance(made, bytes) else play.fill(made).encode())

    return step


def replace(name, old, new):
    def step(play):
        path = play.project.root / play.fill(name)
        assert play.fill(old) in path.read_text()
        path.write_text(path.read_text().replace(play.fill(old), play.fill(new)))

    return step


def delete(name):
    return lambda play: (play.project.root / play.fill(name)).unlink()


def dqops(command):
    """A command that sets the scene, whatever its exit code."""
    return lambda play: play.project.cli(*shlex.split(play.fill(command)))


def setting(section, **keys):
    return lambda play: play.edit("dqops.yaml", lambda file: file.setdefault(section, {}).update(play.fill(keys)))


def declare(**keys):
    """Declare the source p$::x, or change its keys. None removes one."""

    def step(play):
        def change(file):
            [entry] = file.get("resources", [{"id": "p$::x", "location": "in/$"}])
            file["resources"] = [{key: value for key, value in play.fill(entry | keys).items() if value is not None}]

        play.edit("sources/$.yaml", change)

    return step


def source(content, **keys):
    return [write("in/$", content), declare(**keys)]


def registered(name, query, table=""):
    return [sql(f"create table raw.$_{name}{table} as {query}"), dqops(f"register raw.$_{name}{table} --as p$::{name}")]


def play_scene(scene, project, db, monkeypatch):
    """Return what went wrong in each case."""
    project.write("dqops.yaml", yaml.safe_dump(scene.settings))
    problems, checked_again = {}, set()
    with ExitStack() as exits:
        is_alone = len(scene.cases) == 1
        plays = [(case, Play(project, db, monkeypatch, exits, f"c{n:03}")) for n, case in enumerate(scene.cases)]

        def list_open(play):
            rows = db.execute("select id, code, params::text, resource_id from dqops.open_findings order by id")
            return [row for row in rows if is_alone or play.name in row.resource_id]

        def for_each(act, runs=0):
            for case, play in plays:
                with _noting(problems, f"{play.name} {case.code}") as has_failed:
                    if not has_failed:
                        act(case, play)
            for _ in range(runs):
                project.cli("run", *scene.stages.split())

        def find(case, play):
            rows = list_open(play)
            found = [row.id for row in rows if case.code == row.code or f'"{case.code}"' in row.params]
            assert found, f"not found, only {[(row.code, row.params) for row in rows]}"
            play.finding = listed[found[0]]
            assert play.fill(case.words) in play.finding["remediation"], play.finding["remediation"]
            _check_place(case, play)

        def follow(case, play):
            _do(case.follow, play)
            if (check := play.finding["check"]) not in checked_again:  # the others are left to the next run
                checked_again.add(check)
                answer = project.cli("finding", "check", play.finding["id"])
                assert answer.exit_code == 0, answer.output

        def check_outcome(case, play):
            left = [(row.code, row.params) for row in list_open(play) if row.code not in case.leaves]
            assert not left, f"still open: {left}"
            _do([case.then] if case.then else [], play)

        for_each(
            lambda case, play: _do([*scene.setup, *case.before], play),
            scene.healthy_runs * any(c.before for c in scene.cases),
        )
        for_each(lambda case, play: _do(case.cause, play), scene.faulty_runs)
        listed = {each["id"]: each for each in project.json("findings")["findings"]}
        for_each(find)
        for_each(follow, 1)
        for_each(check_outcome)
    return problems


def _do(steps, play):
    for step in steps:
        step(play)


def _check_place(case, play):
    place = play.finding["place"]
    if play.finding["resource_id"].startswith(("mart::", "contract::", "migration::", "file::", "source::")):
        assert place or case.code == "audit.file_gone", "it names no file"
    if case.place:
        line = (play.project.root / place["file"]).read_text().splitlines()[place["line"] - 1]
        assert play.fill(case.place) in line, f"it names the line {line}"


@contextmanager
def _noting(problems, name):
    """Keep one case's failure from hiding the others'."""
    try:
        yield name in problems
    except Exception as error:
        problems[name] = f"{type(error).__name__}: {error}"
