"""Run a command as a user would, and then compare all that a user can see with the oracle."""

import re
from collections import Counter

import yaml

from nights.oracle import SINGLE, Oracle

DECISION = re.compile(r"`dqops ((?:hold publish|drift accept|resource retire) [^`]+)`")
SELECTS = {
    "rows": "select id, region, {amount} as amount from {table} as t",
    "regions": "select region, count(*) as sales, sum({amount}) as total from {table} as t group by 1",
    "total": "select count(*) as sales, sum({amount}) as total from {table} as t",
}


class Referee:
    def __init__(self, project, db):
        self.project, self.db, self.oracle = project, db, Oracle()
        self.log, self.findings = [], []
        self.seen = {}
        """Each decision that was ever on offer: its source or mart, and the data that was shown with it."""
        self.done = set()
        """The decisions that were made. Repeating one is allowed, and changes nothing."""
        self.is_ingested = self.is_judged = self.is_built = False
        """Whether ingest, drift and the builds have run since the last change."""

    def write_project(self):
        declared = [source for source in self.oracle.sources.values() if source.status == "declared"]
        resources = [{"id": source.id, "location": f"files/{source.id[6:]}.csv"} for source in declared]
        self.project.write("sources/all.yaml", yaml.safe_dump({"resources": resources}))
        for source, resource in zip(declared, resources, strict=True):
            path = self.project.write(resource["location"], source.offered.text() if source.offered else "")
            if not source.offered:
                path.unlink()
        for mart in self.oracle.marts.values():
            keys = {"id": mart.id, "sql": self._write_sql(mart), "expectations": {"min_rows": mart.min_rows}}
            self.project.write(f"marts/{mart.id}.yaml", yaml.safe_dump(keys))

    def run(self, command):
        result = self.project.cli(*command.split())
        self.log.append(f"  dqops {command} -> {result.exit_code} {result.stderr.strip()[:300]}")
        assert "Traceback" not in result.output, result.output
        return result

    def read_repairs(self):
        """Note each new repair. One may apply by itself only if a person approved that rename before."""
        for repair in reversed(self.project.json("repair", "list")["repairs"]):
            source = self.oracle.sources[repair["resource"]]
            if f"repair approve {repair['id']}" not in self.seen:
                self.log.append(f"  repair {repair['id']} of {source.id}: {repair['status']} {repair['reason']}")
                for verb in ("approve", "reject", "revert"):
                    self.seen[f"repair {verb} {repair['id']}"] = source, source.live
                if repair["status"] == "applied":
                    assert source.awaits_remembered_rename(), f"nobody approved repair {repair['id']}"
                    source.repair()
                    self.done.add(f"repair approve {repair['id']}")

    def check(self, chosen=None):
        """`chosen` has the rows that a person has just told a mart to serve."""
        self.findings = self.project.json("findings", "--muted")["findings"]
        for mart in self.oracle.marts.values():
            self._check_rows(mart, (chosen or {}).get(mart.id))
        for finding in self.findings:
            self._note_decisions(finding)
        if self.is_built:
            for mart in self.oracle.marts.values():
                self._check_is_fresh_or_explained(mart)
        if self.is_judged:
            for source in self.oracle.sources.values():
                self._check_is_reported(source)
        if self.is_built and self.is_judged:
            for command in self.list_remedies():
                assert self.run(f"{command} --no-persist").exit_code == 0, f"the remedy `{command}` is refused"

    def list_remedies(self, resource=None):
        texts = [f"{each['message']} {each['remediation']}" for each in self.list_findings(resource)]
        return sorted(set(DECISION.findall(" ".join(texts))))

    def list_findings(self, resource=None):
        return [each for each in self.findings if resource in (None, each["resource_id"])]

    def _check_rows(self, mart, chosen):
        """A mart changes only to the computation over right data, or to the very rows that a person chose."""
        exists = self.db.execute("select to_regclass(%s)", [f"mart.{mart.id}"]).fetchone()[0]
        rows = Counter(map(tuple, self.db.execute(f"select * from mart.{mart.id}"))) if exists else None
        if chosen:
            assert rows == chosen, f"{mart.id} does not serve what the person chose"
        elif rows != mart.served:
            right = self.oracle.right_rows(mart)
            assert rows == right, f"{mart.id} serves {[*(rows - right)][:3]} in place of {[*(right - rows)][:3]}"
            assert not (reasons := self.oracle.reasons_to_hold(mart)), f"{mart.id} was published despite {reasons}"
            mart.previous, mart.withdrawn = mart.served, None
        mart.served, mart.is_chosen = rows, bool(chosen) or (mart.is_chosen and rows == mart.served)

    def _check_is_fresh_or_explained(self, mart):
        reasons, findings = self.oracle.reasons_to_hold(mart), self.list_findings(f"mart::{mart.id}")
        for source in self.oracle.sources_of(mart):
            if source.status == "departed" and not mart.is_chosen:
                assert f"resource retire {source.id}" in self.list_remedies(), f"{source.id} left in silence"
        if not reasons:
            assert mart.served == self.oracle.right_rows(mart), f"{mart.id} is stale for no reason"
            assert not [each for each in findings if each["check"] in ("mart_held", "mart_build_failed")], mart.id
            mart.withdrawn = None
        elif mart.served is None or mart.served != self.oracle.candidate_rows(mart):
            assert any(each["remediation"] for each in findings), f"{mart.id} is stale without a finding: {reasons}"
            remedies = " ".join(self.list_remedies(f"mart::{mart.id}"))
            assert remedies or reasons == ["no upstream"], f"no finding of {mart.id} names a decision: {reasons}"
            # The hold that a restore makes says only that; the source's own finding names its version.
            if not mart.withdrawn and any(source.has_open_change for source in self.oracle.sources_of(mart)):
                assert "--version" in remedies, f"no finding of {mart.id} names the version to accept"

    def _check_is_reported(self, source):
        remedies, findings = " ".join(self.list_remedies(source.id)), self.list_findings(source.id)
        if source.status == "retired":
            assert not findings, f"{source.id} is retired, and has findings"
            return
        assert ("hold publish" in remedies) == bool(source.held), f"{source.id}: held is {source.held}"
        assert ("drift accept" in remedies) == source.has_open_change, f"{source.id}: {source.right} -> {source.live}"
        if source.is_troubled:
            assert findings, f"{source.id} has no finding"
        elif source.status == "declared" and not (source.live and source.live.cut):
            assert not findings, f"{source.id} is right, and has findings"

    def _note_decisions(self, finding):
        for command in DECISION.findall(f"{finding['message']} {finding['remediation']}"):
            _, verb, name, *_ = command.split()
            if verb == "accept":
                shown = self.oracle.sources[name], self.oracle.sources[name].live
            elif verb == "retire":
                shown = self.oracle.sources[name], None
            elif mart := self.oracle.marts.get(finding["resource_id"].removeprefix("mart::")):
                is_withdrawal = mart.withdrawn and not self.is_built
                shown = mart, mart.withdrawn if is_withdrawal else self.oracle.candidate_rows(mart)
            else:
                shown = self.oracle.sources[finding["resource_id"]], self.oracle.sources[finding["resource_id"]].held
            self.seen.setdefault(command, shown)

    def _write_sql(self, mart):
        names = self.oracle.columns_of(mart)
        macro = {
            "single": f"live_table('{SINGLE}')",
            "stack": f"live_tables_by_portal('city', expected_columns={['id', 'region', *names]})",
        }.get(mart.reads, f"ref('{mart.reads}')")
        amount = f"coalesce({', '.join(names or ['total'])})::numeric + {mart.fee}"
        return SELECTS[mart.shape].format(amount=amount, table=f"{{{{ {macro} }}}}")
