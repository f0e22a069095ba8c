"""`run` and `rollback` for a cluster in memory, in a wave that soaks and checks.

They write in the order of `rollout/target/`, and leave every decision to the product's pure
functions. An assertion here compares such a decision with the `Truth`.
"""

from dataclasses import dataclass, replace

from fleetdeploy.history import entries, past, proof, runs
from fleetdeploy.model.desired import Remediated, Reverted
from fleetdeploy.model.plan import Action
from fleetdeploy.plan.decisions import requirements, standing
from fleetdeploy.plan.decisions.decide import decide
from fleetdeploy.plan.decisions.remediation import NO_REVISION
from fleetdeploy.release import labels
from tests.sequences.pure.cluster import INVENTORY, UNHEALTHY, contents, desired
from tests.support.records import now

ASKED = proof.Proof(soak=60, checks=frozenset({"smoke"}))
ENOUGH_WRITES = 15
"""The record must not forget anything within so many runs."""


@dataclass(frozen=True)
class Fate:
    fails: str | None = None
    """`start`, `write`, `health`, `soak` or `checks`."""
    on_failure: str = "rollback"
    repairs: bool = False


class Command:
    def __init__(self, cluster, run):
        self._cluster, self._truth, self._now = cluster, cluster.truth, now(run)

    def run(self, version, fate):
        """Return the target's state."""
        observed = self._cluster.observe()
        decision = decide(desired(version), observed)
        if decision.checked.blocker:
            return "blocked"
        if decision.goal:
            return self._remediate(self._resumed(decision.resumes, fate), blame=False)
        if decision.action is Action.NONE:
            assert self._cluster.version == version, "other inputs are taken for up to date"
            return self._keep(decision, fate)
        return self._change(version, decision, fate)

    def rollback(self):
        """Return the target's state, or the reason for which it is blocked."""
        cluster, undo = self._cluster, self._truth.undo
        known = runs.newest_first([cluster.record])
        if not known:
            return "no run"
        first, *later = runs.changes_of(known[0], cluster.record)
        reverted = Reverted(INVENTORY, first, later=tuple(later))
        decision = decide(reverted, cluster.observe())
        if decision.checked.blocker or decision.action is Action.NONE:
            return decision.checked.blocker.reason if decision.checked.blocker else "unchanged"
        result = cluster.versions[decision.goal.uid] if decision.goal else "removal"
        assert undo in (result, "unknown"), "a rollback undoes something other than the last run"
        self._undo(reverted.runs, decision.goal, by_hand=True)
        return "undone"

    def uninstall(self):
        if self._cluster.history:
            self._cluster.remove()
            self._note(entries.uninstalled)

    def _change(self, version, decision, fate):
        cluster, wanted = self._cluster, desired(version)
        self._recover()
        observed, first_install = cluster.observe(), decision.action is Action.INSTALL
        current = None if first_install else observed.current
        unjudged = current and observed.last.revision.status == "deployed"
        if unjudged and not (observed.verdicts.healthy or cluster.crashing or cluster.is_edited):
            self._seen_healthy(entries.seen_healthy)
        self._begin(
            action=decision.action,
            before=current.revision.number if current else None,
            after=observed.next_revision,
            inputs=past.short(wanted.inputs_digest),
            chart=f"{wanted.chart.name} {wanted.chart.version}",
            chart_digest=requirements.chart_mark(wanted.chart),
            images=requirements.images_of(contents(version)),
        )
        attempt = Remediated(self._now.run, cluster.history, first_install, fate.on_failure)
        if fate.fails != "start":
            self._write_revision(wanted, version, fate, first_install)
        if fate.fails in ("start", "write", "health"):
            return self._remediate(attempt)
        self._passed_health()
        return self._soak(attempt, fate, "deployed")

    def _write_revision(self, wanted, version, fate, first_install):
        cluster, inputs = self._cluster, wanted.inputs_digest
        number = cluster.history[-1].number + 1 if cluster.history else 1
        inherited = {labels.INSTALLED: str(number)} if first_install else cluster.history[-1].labels
        stamp = labels.stamp(INVENTORY, self._now.run, number, inputs)
        serving = [revision for revision in cluster.history if revision.status == "deployed"]
        undo = "unknown" if cluster.history else "removal"
        cluster.begin_revision(
            version, inherited | stamp | labels.chart_stamp(inputs, wanted.chart.digest)
        )
        self._truth.undo = cluster.versions[serving[-1].uid] if serving else undo
        if fate.fails == "write":
            cluster.mark_last("failed")
        else:
            cluster.finish_revision(crashing=fate.fails == "health")

    def _keep(self, decision, fate):
        cluster, last = self._cluster, self._cluster.history[-1]
        if fate.repairs and cluster.is_edited:
            self._begin(action=Action.REPAIR, before=last.number, uid=last.uid)
            cluster.write()
            cluster.live, cluster.crashing = cluster.version, fate.fails == "health"
            self._truth.undo = None
        if cluster.crashing and decision.resumes:
            return self._remediate(self._resumed(decision.resumes, fate))
        if cluster.crashing or cluster.is_edited:
            self._note(entries.with_failure, UNHEALTHY.waiting_for)
            return "failed"
        self._passed_health()
        change = standing.unfinished_change("soak", cluster.observe())
        announced = change and (decision.resumes or change.before)
        return self._soak(self._resumed(change, fate) if announced else None, fate, "unchanged")

    def _soak(self, attempt, fate, state):
        cluster, last = self._cluster, self._cluster.history[-1]
        if not ASKED - proof.passed(cluster.record, last):
            assert cluster.version in self._truth.soaked, "a soak that never ran is skipped"
        elif fate.fails in ("soak", "checks"):
            self._note(entries.failed_stage, last, fate.fails)
            self._truth.well.discard(last.uid)
            self._truth.failed_soak.add(last.uid)
            self._truth.failed.add(cluster.version)
            self._truth.last_good = None
            return self._remediate(attempt) if attempt else "failed"
        else:
            self._note(entries.proven, last, soak=ASKED.soak, checks=ASKED.checks)
            self._truth.well.add(last.uid)
            self._truth.failed_soak.discard(last.uid)
            self._truth.soaked.add(cluster.version)
            self._truth.failed.discard(cluster.version)
        self._truth.served, self._truth.last_good, self._truth.writes = True, last, 0
        return state

    def _resumed(self, change, fate):
        before = tuple(r for r in self._cluster.history if r.number < (change.after or 0))
        reported = change.awaits == "soak"
        return Remediated(
            change.run, before, change.before is None, fate.on_failure, reported=reported
        )

    def _remediate(self, attempt, *, blame=True):
        cluster, truth = self._cluster, self._truth
        made = [revision for revision in cluster.history if labels.is_of_run(revision, attempt.run)]
        if blame and made:
            self._note(entries.blamed, made[-1], desired(cluster.version).inputs_digest)
            truth.failed.add(cluster.version)
        decision = decide(attempt, cluster.observe())
        self._check_remedy(attempt, decision)
        if decision is NO_REVISION:
            self._note(entries.withdrawn)
        if decision.action is not Action.NONE:
            self._undo([attempt.run], decision.goal, by_hand=False)
        self._note(entries.with_failure, UNHEALTHY.waiting_for)
        return "failed" if decision.action is Action.NONE else "rolled-back"

    def _check_remedy(self, attempt, decision):
        truth, goal = self._truth, decision.goal
        good = truth.last_good and truth.last_good.uid in {r.uid for r in self._cluster.history}
        if decision.action is Action.UNINSTALL:
            assert not truth.served, "a release that was serving is removed"
        elif goal:
            assert goal.uid in truth.well, "a revision that never ran well is restored"
            assert not good or goal.number >= truth.last_good.number, "an undo goes too far back"
        elif good and attempt.on_failure == "rollback" and decision is not NO_REVISION:
            assert truth.writes > ENOUGH_WRITES, "a good revision is not restored"

    def _undo(self, undone, goal, *, by_hand):
        cluster, truth = self._cluster, self._truth
        self._recover()
        self._note(entries.undo_begun, cluster.history, undone, goal, by_hand=by_hand)
        if not goal:
            cluster.remove()
            self._note(entries.undo_ended, done=True)
            return
        number, inputs = cluster.history[-1].number + 1, labels.inputs_of_goal(goal)
        stamp = labels.stamp(INVENTORY, undone[-1], number, inputs)
        cluster.begin_revision(cluster.versions[goal.uid], goal.labels | stamp)
        cluster.finish_revision(crashing=False)
        copy = cluster.history[-1]
        self._note(entries.undo_ended, done=True, copy=copy)
        truth.well.add(copy.uid)
        truth.failed.discard(cluster.version)
        truth.last_good, truth.writes = copy, 0

    def _passed_health(self):
        self._seen_healthy(entries.passed_health, soaks=True)

    def _seen_healthy(self, add, **options):
        cluster, last = self._cluster, self._cluster.history[-1]
        self._note(add, last, **options)
        if last.uid not in self._truth.failed_soak:
            self._truth.well.add(last.uid)
            self._truth.failed.discard(cluster.version)

    def _begin(self, **fields):
        self._cluster.write()
        self._cluster.record = entries.begun(self._cluster.record, replace(self._now, **fields))
        self._truth.writes += 1

    def _recover(self):
        if any(last.status.startswith("pending") for last in self._cluster.history[-1:]):
            self._cluster.mark_last("failed")

    def _note(self, add, *args, **options):
        self._cluster.write()
        self._cluster.record = add(self._cluster.record, self._now, *args, **options)
