"""Reports what `status` found: the versions in use, each target, and what is wrong."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.plan import Action, Plan, TargetPlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.text import counted
from fleetdeploy.report import grouping, wording
from fleetdeploy.report import plan as planned
from fleetdeploy.report.document import Item, Remark, Remarks, Report, Sections, Table
from fleetdeploy.report.failures import explain_failure
from fleetdeploy.report.run_state import RunState

_NOT_INSTALLED, _UNKNOWN = "not installed", "unknown"
NO_VERSION = _NOT_INSTALLED, _UNKNOWN
"""The words that `versions` shows for a target that has no known version."""

_HEALTHS = "healthy", "unhealthy", "not installed", "unknown"
_MOST_ITEMS = 12
_MOST_RUNS = 5

Found = tuple[TargetPlan, Outcome]


def status_report(run: RunState, warnings: Iterable[str]) -> Report:
    """Report the state of the fleet, at a length that does not grow with its size."""
    plan = run.plan
    assert plan is not None
    results = [(target, _ignoring_hold(target, outcome)) for target, outcome in run.results()]
    outcomes = [outcome for _, outcome in results]
    # A healthy target's old failure still matters while it has a soak or checks to pass.
    unsettled = [o for target, o in results if target.awaits or _health(o) != "healthy"]
    images = grouping.grouped((image, o.target) for o in outcomes for image in set(o.images))
    sections: Sections = {
        "Versions": [versions(plan.targets)],
        "Targets": [_targets(plan, results)],
        "Last runs": [Remarks("last run", _capped(_last_runs(outcomes), _MOST_RUNS))],
        "Images": [Remarks("image", _capped(sorted(images.items())))],
        "Warnings": [planned.warnings(plan, warnings)],
        "Drift": [Remarks("drift", _capped(grouping.group_remaining_drift(outcomes)))],
        "Notes": [Remarks("note", _capped(grouping.group_notes(outcomes)))],
        "Last failures": [Remarks("last failure", _capped(_past_failures(unsettled)))],
        "Failures": _failures(outcomes),
    }
    verdict = [_totals(results)]
    if not plan.compared:
        verdict.append("No values were read, so changes may be pending.")
    return Report(f"Status of {wording.scope(plan)}", sections, verdict)


def versions(targets: Sequence[TargetPlan]) -> Table:
    """Count the targets that run each version of each release, in all and on each cluster."""
    name = _common_name(targets)
    clusters = grouping.grouped(((t.key or name, _version(t)), t.cluster) for t in targets)
    rows = []
    for release, version in sorted(clusters, key=lambda key: (key[0], -len(clusters[key]))):
        counts = Counter(clusters[release, version])
        spread = ", ".join(f"{cluster}={count}" for cluster, count in counts.items())
        rows.append((release, version, str(counts.total()), spread))
    return Table(("Release", "Version", "Targets", "By cluster"), rows)


def _common_name(targets: Sequence[TargetPlan]) -> str:
    """Return one name for the releases of an inventory that is not a stack."""
    names = {target.release for target in targets}
    if len(names) > 1:
        # Each tenant's release may be named after its namespace, so the chart stands for them.
        names = {target.chart for target in targets if target.chart} or {"*"}
    return min(names, default="")


def _version(target: TargetPlan) -> str:
    unread = target.blocked or (target.hold and target.hold.unread)
    return target.installed_version or (_UNKNOWN if unread else _NOT_INSTALLED)


def _targets(plan: Plan, results: Sequence[Found]) -> Table:
    header = ("Target", "Version", "Rev", "Health", "Pending" if plan.compared else "Note")
    rows, texts = [], []
    in_use = Counter((target.key, target.installed_version) for target in plan.targets)
    # The most common version of each release comes last, and so overwrites the others.
    usual = {key: version for (key, version), _ in reversed(in_use.most_common())}
    for target, outcome in results:
        health = f"{_health(outcome)}, drifted" if outcome.drift else _health(outcome)
        revision = str(outcome.revision or target.revision or "-")
        pending = _pending(target)
        rows.append((target.id, target.installed_version or "-", revision, health, pending or "-"))
        running = " ".join(filter(None, (target.key, target.installed_version)))
        # In a stack's digest, the healthy targets on the usual version share one line, so that the
        # exceptions stand out.
        is_usual = target.installed_version == usual[target.key]
        if target.key and is_usual and health == "healthy" and not pending:
            running = "on their release's most common version"
        texts.append((target.id, ", ".join(filter(None, (running, health, pending)))))
    return Table(header, rows, _capped(planned.digest_of(texts), planned.MOST_ROWS))


def _ignoring_hold(target: TargetPlan, outcome: Outcome) -> Outcome:
    """Replace a held target's state with the state that its health would give it if not held."""
    if not target.hold:
        return outcome
    if not outcome.failure:
        return replace(outcome, state=State.UNCHANGED)
    return replace(outcome, state=State.UNKNOWN if target.hold.unread else State.FAILED)


def _health(outcome: Outcome) -> str:
    if outcome.state.succeeded:
        return "healthy"
    if outcome.failure and outcome.failure.reason is Reason.NOT_INSTALLED:
        return "not installed"
    return "unhealthy" if outcome.state is State.FAILED else "unknown"


def _pending(target: TargetPlan) -> str:
    if target.hold:
        return f"held: {target.why}"
    if target.blocked:
        return f"blocked: {target.blocked.reason}"
    if target.action is Action.NONE:
        return wording.yet_to_pass(target)
    change = f"{target.action}: {target.why}" if target.revision else target.action.value
    return "; ".join(filter(None, (change, wording.yet_to_pass(target))))


def _last_runs(outcomes: Iterable[Outcome]) -> list[Remark]:
    """Group targets by the run that last changed them, newest first."""
    last = {outcome.target: outcome.last_run for outcome in outcomes if outcome.last_run}
    groups = grouping.grouped(((run.run, run.undone), target) for target, run in last.items())
    newest_first = sorted(groups.values(), key=lambda ids: last[ids[0]].at, reverse=True)
    return [(wording.past_run(last[ids[0]]), ids) for ids in newest_first]


def _past_failures(outcomes: Iterable[Outcome]) -> list[Remark]:
    """Group targets by the run and the cause of their last failure, newest first."""
    last = {outcome.target: outcome.last_failure for outcome in outcomes if outcome.last_failure}
    groups = grouping.group_by_cause(
        (target, (past.run, past.reason), target, past.message) for target, past in last.items()
    )
    newest_first = sorted(groups, key=lambda ids: last[ids[0]].at, reverse=True)
    return [(wording.past_failure(last[ids[0]]), ids) for ids in newest_first]


def _failures(outcomes: Iterable[Outcome]) -> list[Item]:
    groups = grouping.group_failures(o for o in outcomes if _health(o) in ("unhealthy", "unknown"))
    shown, hidden = groups[:_MOST_ITEMS], groups[_MOST_ITEMS:]
    items: list[Item] = [explain_failure(group, _health(group[0]).capitalize()) for group in shown]
    if hidden:
        targets = [outcome.target for group in hidden for outcome in group]
        items.append(Remarks("", [(_more(len(hidden)), targets)]))
    return items


def _capped(remarks: Sequence[Remark], most: int = _MOST_ITEMS) -> Sequence[Remark]:
    """Keep the first remarks, and say how many are left out."""
    left_out = len(remarks) - most
    return [*remarks[:most], (_more(left_out), ())] if left_out > 0 else remarks


def _more(count: int) -> str:
    return f"{counted(count, 'other')} not shown; narrow with -t, or use -o json"


def _totals(results: Sequence[Found]) -> str:
    healths = Counter(_health(outcome) for _, outcome in results)
    targets = [target for target, _ in results]
    counts = {health: healths[health] for health in _HEALTHS}
    counts["drifted"] = sum(bool(outcome.drift) for _, outcome in results)
    counts["held"] = sum(bool(target.hold) for target in targets)
    counts["with changes pending"] = sum(target.action is not Action.NONE for target in targets)
    for stage in ("soak", "checks"):
        counts[f"awaiting {stage}"] = sum(stage in target.awaits for target in targets)
    return f"Status: {wording.target_counts((count, what) for what, count in counts.items())}."
