"""Puts plans, outcomes and past runs into the words that all outputs share."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from fleetdeploy.model.outcome import State, foregone
from fleetdeploy.model.plan import Action, Hold, Plan, TargetPlan, WavePlan
from fleetdeploy.model.record import Author, LastRun, PastFailure
from fleetdeploy.model.text import counted, duration, listed
from fleetdeploy.report.grouping import Work, group_work

_MOST_KINDS_OF_WORK = 4


def why(target: TargetPlan) -> str:
    """Give the reason for a target's action. A rollback or an uninstall also shows versions."""
    change = versions(target, " -> ")
    if change and target.action in (Action.ROLLBACK, Action.UNINSTALL):
        return f"chart {change}; {target.why}"
    return target.why


def versions(change: TargetPlan | Work, arrow: str = " → ") -> str:
    """Write the installed version of a chart, and the new one if that differs."""
    both = dict.fromkeys([change.installed_version, change.chart_version])
    return arrow.join(filter(None, both))


def held(hold: Hold) -> str:
    """Give the reason for a hold, and say what it holds back."""
    if hold.unread:
        return f"{hold.reason}; not read: {hold.why}"
    if hold.action is Action.NONE:
        return hold.reason
    return f"{hold.reason}; holds back: {hold.action} ({hold.why})"


def why_and_when(target: TargetPlan) -> str:
    """Give the reason for a target's action, and say what it has to wait for."""
    after = f"after {names(target, target.waits_for)}" if target.waits_for else ""
    return "; ".join(filter(None, (why(target), yet_to_pass(target), after)))


def yet_to_pass(target: TargetPlan) -> str:
    """Say which of its soak and checks an unchanged target has yet to pass."""
    return f"has yet to pass its {' and '.join(target.awaits)}" if target.awaits else ""


def names(target: TargetPlan, others: Sequence[str]) -> str:
    """List other targets, by their keys alone if they share this one's namespace."""
    return listed([target.name_of(other) for other in others], 3)


def state_name(state: State, command: str) -> str:
    """Name a state. A successful `rollback` ends as `deployed`, which is shown as `rolled-back`."""
    return "rolled-back" if command == "rollback" and state is State.DEPLOYED else state.value


def state_words(state: State, command: str) -> str:
    """Name a state in prose, without hyphens."""
    return state_name(state, command).replace("-", " ")


def target_counts(counts: Iterable[tuple[int, str]]) -> str:
    """Join counts of targets, such as `9 deployed, 1 held`, and leave out those that are zero."""
    return ", ".join(f"{count} {what}" for count, what in counts if count) or "no targets"


def action_counts(plan: Plan) -> str:
    """Count a plan's actions, such as `2 to install, 40 to upgrade, 1 blocked`."""
    counts = Counter(target.action for target in plan.targets if not foregone(target))
    words = {Action.ROLLBACK: "to roll back", Action.NONE: "unchanged"}
    parts = [(counts[action], words.get(action, f"to {action}")) for action in Action]
    parts.append((sum(bool(target.hold) for target in plan.targets), "held"))
    parts.append((sum(bool(target.blocked) for target in plan.targets), "blocked"))
    parts.append((sum(bool(target.drift) for target in plan.targets), "drifted"))
    parts.append((len(plan.orphans), "orphaned"))
    return target_counts(parts)


def work(targets: Iterable[TargetPlan]) -> str:
    """Say what will change, such as `4 upgrades, 6.13.0 to 6.14.0; 1 install, 6.14.0`."""
    groups = group_work(targets)
    several_charts = len({kind.chart for kind, _ in groups}) > 1
    parts = []
    for kind, ids in groups[:_MOST_KINDS_OF_WORK]:
        what = counted(len(ids), kind.action)
        if several_charts and kind.chart:
            what += f" of {kind.chart}"
        change = versions(kind, " to ")
        parts.append(f"{what}, {change}" if change else what)
    rest = sum(len(ids) for _, ids in groups[_MOST_KINDS_OF_WORK:])
    if rest:
        parts.append(counted(rest, "other change"))
    return "; ".join(parts) or "no changes"


def plan_title(plan: Plan) -> str:
    """Name the inventory and its charts."""
    return f"{plan.name} ({plan.chart})" if plan.chart else plan.name


def cluster_count(plan: Plan) -> str:
    """Count the clusters of a plan's targets, such as `2 clusters`."""
    return counted(len({target.cluster for target in plan.targets}), "cluster")


def scope(plan: Plan) -> str:
    """Name the inventory, and count its selected targets and their clusters."""
    return f"{plan_title(plan)}: {counted(len(plan.targets), 'target')} on {cluster_count(plan)}"


def moment(time: datetime) -> str:
    """Write a time in UTC, to the minute."""
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def time_between(start: datetime, end: datetime | None) -> str:
    """Write the time from one moment to another. It is zero if the end is not known."""
    return duration(((end or start) - start).total_seconds())


def past_run(last: LastRun) -> str:
    """Name the run that last changed a target, with its time, its author and its message."""
    name = f"{last.run} (undone)" if last.undone else last.run
    if last.undoes:
        name = f"{last.run} (a rollback of {last.undoes})"
    return ", ".join(filter(None, (name, moment(last.at), signature(last.author))))


def past_failure(past: PastFailure) -> str:
    """Say in which run a target last failed, and why."""
    return f"{past.reason} in run {past.run}, {moment(past.at)}: {past.message}"


def signature(author: Author) -> str:
    """Say who started a run and why, and where its CI job is."""
    return f"{author} ({author.url})" if author.url else str(author)


def verb(target: TargetPlan) -> str:
    """Say in one word what the plan does to a target."""
    outcome = foregone(target)
    if outcome:
        return outcome.state.value
    return "unchanged" if target.action is Action.NONE else target.action.value


def wave_terms(wave: WavePlan, *, approved: bool = False) -> list[str]:
    """List what a wave needs before it opens, and how long it soaks."""
    terms = []
    if wave.requires:
        terms.append(f"requires {wave.requires}")
    if wave.approve and not approved:
        terms.append("needs approval")
    if wave.soak:
        terms.append(f"soaks {duration(wave.soak)}")
    return terms
