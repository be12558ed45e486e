"""Play random steps: nights of files, a person's decisions, and edits to the project. The oracle is told of each."""

import re
from collections import Counter
from itertools import count
from random import Random

from nights.oracle import SINGLE, Mart, Source
from nights.publisher import Publisher, list_visible_faults
from nights.referee import Referee

MOST_SIBLINGS = 4  # a new file is compared with three
STEPS = {
    "night": 16,
    "ingest_only": 6,
    "good_night": 2,
    "build": 4,
    "follow_remedy": 14,
    "decide_on_repair": 12,
    "decide_late": 14,
    "restore_mart": 3,
    "retire_or_restore": 4,
    "mute": 4,
    "edit_sources": 5,
    "edit_mart": 4,
    "add_mart": 2,
}


class NothingToActOn(Exception):
    """The step cannot be played now, and does not count."""


class Game(Referee):
    def __init__(self, project, db, seed):
        super().__init__(project, db)
        self.random, self.years = Random(seed), count(2021)
        self.publisher = Publisher(self.random)
        self.played = Counter()

    def play(self, steps):
        self._begin()
        number = 1
        while number < steps:
            [step] = self.random.choices(list(STEPS), STEPS.values())
            self.log.append(f"{number}. {step}")
            try:
                getattr(self, step)()
            except NothingToActOn:
                self.log.pop()
            else:
                self.played[step] += 1
                number += 1
        self.log.append(f"{steps}. good_night")
        self.good_night()

    # Files

    def night(self):
        self._deliver_some()
        self._run_chain()

    def ingest_only(self):
        """Files arrive, and someone acts before the rest of the chain has seen them."""
        self._deliver_some()
        self._ingest("run ingest")
        self.is_judged = self.is_built = False
        self.check()

    def good_night(self):
        """Good data, in a project that asks for nothing impossible, clears everything."""
        for source in self.oracle.sources.values():
            if source.status == "declared":
                self._deliver(source, self.publisher.make_good(source.id, self._get_form(source)))
            elif source.status != "retired" and (source.live or source.held):
                self._decide(f"resource retire {source.id}", source, None)
        for mart in self.oracle.marts.values():
            mart.min_rows = 1
        self._run_chain()
        if self.served_another_unit:  # a person made that the mart's normal, so the way back is a change too
            for each in self.findings:
                for command in re.findall(r"`dqops (monitor normal mart::[^`]+)`", each["remediation"]):
                    assert self.run(command).exit_code == 0
            self.findings = self.project.json("findings", "--muted")["findings"]
        assert not self.findings, "good data left findings open"
        assert not self.project.json("hold", "list")["holds"]

    @property
    def served_another_unit(self):
        """Whether a person has published or restored a mart in a game that has had a change of unit."""
        decided = self.played["hold publish"] or self.played["restore_mart"]
        return decided and any(re.search("power=[1-9]", line) for line in self.log)

    def build(self):
        self._build("build")

    # Decisions

    def follow_remedy(self):
        self._decide_one_of(self.list_remedies())

    def decide_on_repair(self):
        current = [
            command
            for command, (source, file) in self.seen.items()
            if command.startswith("repair") and file.serial == source.live.serial
        ]
        self._decide_one_of(current)

    def decide_late(self):
        """Decide on anything that was ever shown, as from a page that was left open."""
        self._decide_one_of(list(self.seen)[-30:])

    def retire_or_restore(self):
        left = [source for source in self.oracle.sources.values() if source.status != "declared" and source.live]
        if not left:
            raise NothingToActOn
        source = self.random.choice(left)
        verb = self.random.choice(["retire", "restore"]) if len(self.oracle.stack()) < MOST_SIBLINGS else "retire"
        self._decide(f"resource {verb} {source.id}", source, None)
        self._often_retry()

    def restore_mart(self):
        mart = self.random.choice(list(self.oracle.marts.values()))
        result, previous = self.run(f"mart restore {mart.id}"), mart.previous
        if previous:
            assert result.exit_code == 0
            mart.withdrawn, mart.previous = mart.served, None
        self.is_built = False
        self.check({mart.id: previous})
        self._often_retry()

    def mute(self):
        if not self.findings:
            raise NothingToActOn
        assert self.run(f"finding mute {self.random.choice(self.findings)['id']} --reason later").exit_code == 0
        self.check()

    # Edits

    def edit_sources(self):
        siblings = [source for source in self.oracle.sources.values() if source.id != SINGLE]
        declared = [source for source in siblings if source.status == "declared"]
        old, edit = self.random.choice(siblings), self.random.choice(["add", "correct", "remove", "put_back"])
        has_room = len({each.id for each in [*declared, *self.oracle.stack()]}) < MOST_SIBLINGS
        if edit == "add" and has_room:
            self._deliver_any(self._declare_sibling())
        elif edit == "correct" and has_room and old in declared and old.offered == old.right and old.right:
            if old.offered.cut:
                raise NothingToActOn
            old.status = "departed"
            self._deliver(self._declare_sibling(), old.offered)
        elif edit == "remove" and old in declared and any(each.live for each in declared if each is not old):
            old.status = "departed"
        elif edit == "put_back" and has_room and old not in declared:
            old.status = "declared"
            self._deliver(old, self.publisher.make_good(old.id, self._get_form(old)))
        else:
            raise NothingToActOn
        self.log.append(f"  {edit}: {[(each.id, each.status) for each in siblings]}")
        self._run_chain()

    def edit_mart(self):
        mart = self.random.choice(list(self.oracle.marts.values()))
        if self.random.random() < 0.5:
            mart.fee += 1
        else:
            mart.min_rows = 1 if mart.min_rows > 1 else 40
        self.log.append(f"  {mart.id}: fee {mart.fee}, min_rows {mart.min_rows}")
        self._build(self.random.choice(["build", "run retry"]))

    def add_mart(self):
        if len(self.oracle.marts) >= 6 or not any(source.is_troubled for source in self.oracle.sources.values()):
            raise NothingToActOn
        mart = Mart(f"new_{len(self.oracle.marts)}", "total", self.random.choice(["single", "stack"]))
        self.oracle.marts[mart.id] = mart
        self.log.append(f"  {mart.id} reads {mart.reads}")
        self._build(self.random.choice(["build", "run retry"]))

    def _begin(self):
        self.oracle.sources[SINGLE] = Source(SINGLE)
        for source in (self.oracle.sources[SINGLE], self._declare_sibling(), self._declare_sibling()):
            self._deliver(source, self.publisher.make_good(source.id))
        self._ingest("run ingest")
        marts = [
            Mart("sales", "rows", "single"),
            Mart("sales_total", "total", "single"),
            Mart("by_region", "regions", "stack"),
            Mart("all_regions", "total", "by_region"),
        ]
        self.oracle.marts = {mart.id: mart for mart in marts}
        self._run_chain()

    def _declare_sibling(self):
        source = Source(f"city::{next(self.years)}")
        self.oracle.sources[source.id] = source
        return source

    def _get_form(self, source):
        """The column and unit of a good file: the source's own, or for its first file a sibling's."""
        return (source.right or next(each for each in self.oracle.stack() if each.status == "declared").right).form

    def _deliver_some(self):
        for source in self.oracle.sources.values():
            if source.status == "declared" and self.random.random() < 0.55:
                self._deliver_any(source)

    def _deliver_any(self, source):
        form, luck = self._get_form(source), self.random.random()
        if luck < 0.3:
            file = self.publisher.make_good(source.id, form)
        elif luck < 0.37 and source.right and not source.right.cut and source.right == source.live:
            file = source.before_repair or source.right  # the publisher puts the last good file back
        elif luck < 0.5 and source.offered and source.offered.form != form:
            file = self.publisher.make_good(source.id, source.offered.form)  # the same fault again
        else:
            file = self.publisher.make_bad(source.id, form, self.random.choice(list_visible_faults(source)))
        self._deliver(source, file)

    def _deliver(self, source, file):
        self.log.append(f"  {source.id} offers {file}")
        source.offered = file

    def _ingest(self, command):
        self.write_project()
        before = {source.id: source.live for source in self.oracle.sources.values()}
        self.oracle.ingest()
        self.write_project()
        assert self.run(command).exit_code == 0
        self.read_repairs()
        for source in self.oracle.sources.values():
            if source.live != before[source.id] and source.live.power == source.right.power:
                assert not source.awaits_remembered_rename(), f"the approved rename of {source.id} was not applied"

    def _run_chain(self):
        self._ingest("run")
        self.is_judged = self.is_built = True
        self.check()

    def _build(self, command):
        self.write_project()
        assert self.run(command).exit_code in (0, 1)
        self.is_built = True
        self.check()

    def _often_retry(self):
        if self.random.random() < 0.6:
            self._build("run retry")

    def _decide_one_of(self, commands):
        if not commands:
            raise NothingToActOn
        command = self.random.choice(commands)
        if self._decide(command, *self.seen[command]):
            self._often_retry()

    def _decide(self, command, subject, shown):
        """Run a decision, and say whether it took effect. It may only if what was shown is still what is there."""
        is_on_offer = command in self.list_remedies()
        succeeded = self.run(command).exit_code == 0
        if isinstance(subject, Mart):
            assert succeeded or not (is_on_offer and self.is_built), "a mart's hold could not be published"
            took_effect = succeeded and command not in self.done
            assert is_on_offer or not took_effect, "a hold that had ended was published"
            if took_effect:
                subject.previous = subject.previous if shown == subject.served else subject.served
                subject.withdrawn = None
        else:
            took_effect = self._apply_decision(command, subject, shown, succeeded)
        if succeeded:
            self.done.add(command)
        if took_effect:
            self.played[" ".join(command.split()[:2])] += 1
            self.is_built = False
            self.read_repairs()
            self.write_project()  # whoever accepts a new name also adapts the marts
        self.check({subject.id: shown} if took_effect and isinstance(subject, Mart) else None)
        return took_effect

    def _apply_decision(self, command, source, shown, succeeded):
        verb, is_retired = command.split()[1], source.status == "retired"
        is_open = source.has_open_change and shown == source.live
        is_valid = {
            "publish": shown == source.held and not is_retired and command not in self.done,
            "accept": is_open,
            "approve": is_open,
            "reject": is_open,
            "revert": source.before_repair and shown.serial == source.live.serial if shown else False,
            "retire": source.status != "declared",
            "restore": True,
        }[verb]
        if not is_valid:
            is_harmless = command in self.done or shown in source.rights or source.before_repair == shown
            assert is_harmless or not succeeded, "a decision about data that has changed was not refused"
            return False
        if not succeeded:  # a repair may be refused, or have another status, and a retired source takes no decisions
            assert command.startswith("repair") or is_retired, "a decision about what is there was refused"
            return False
        match verb:
            case "publish":
                source.publish(shown)
            case "accept":
                source.accept()
            case "approve":
                source.repair()
            case "reject":
                source.renames.pop(shown.column, None)
            case "revert":
                source.revert()
            case "retire":
                source.status, source.held, source.read = "retired", None, None
            case "restore":
                source.status, self.is_judged = "kept", False
        return True
