"""Lays out what `history` prints: past runs and past changes, as text and as JSON."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby

from fleetdeploy.history.journal import PastRun, PastTarget
from fleetdeploy.model.objects import Json
from fleetdeploy.model.outcome import State
from fleetdeploy.model.record import PastChange, TargetChange
from fleetdeploy.model.text import duration, listed
from fleetdeploy.output.json_output import describe_target
from fleetdeploy.output.layout import Lines, paragraphs, table
from fleetdeploy.report.grouping import grouped
from fleetdeploy.report.summary import state_counts, verdict
from fleetdeploy.report.wording import moment, signature, state_words, why

_RUN_HEADER = "RUN", "STARTED", "TOOK", "COMMAND", "NAME", "CHART", "RESULT", "TARGETS"
_CHANGE_HEADER = (
    "RUN",
    "STARTED",
    "TARGET",
    "RELEASE",
    "ACTION",
    "VERSION",
    "REVISION",
    "RESULT",
    "WHY",
)


def run_lines(runs: Sequence[PastRun]) -> Lines:
    """Lay out past runs as a table."""
    if not runs:
        return ["No runs have been recorded on this machine."]
    return table([_RUN_HEADER, *map(_run_row, runs)])


def describe_run(run: PastRun) -> Json:
    """Describe a past run for JSON."""
    return {
        "run": run.run,
        "command": run.command,
        "inventory": run.inventory,
        "name": run.name,
        "chart": run.chart,
        "started": run.started.isoformat(),
        "finished": run.finished.isoformat() if run.finished else None,
        "result": verdict(run.exit_code),
        "exitCode": run.exit_code,
        "counts": {state.value: count for state, count in run.counts.items()},
    }


def _run_row(run: PastRun) -> tuple[str, ...]:
    return (
        run.run,
        moment(run.started),
        duration((run.finished - run.started).total_seconds()) if run.finished else "-",
        run.command,
        run.name,
        run.chart or "-",
        verdict(run.exit_code),
        _targets(run),
    )


def _targets(run: PastRun) -> str:
    counts = Counter(run.counts) - Counter({State.SKIPPED: run.not_started})
    by_state = state_counts(counts, run.command)
    if not run.not_started:
        return by_state
    not_started = f"{run.not_started} not started"
    return f"{by_state}, {not_started}" if counts else not_started


def change_lines(changes: Sequence[PastTarget]) -> Lines:
    """Lay out the changes to some targets as a table."""
    if not changes:
        return ["No run that was recorded on this machine has changed such a target."]
    return table([_CHANGE_HEADER, *map(_change_row, changes)])


def describe_change(change: PastTarget) -> Json:
    """Describe one change to a target for JSON."""
    return {
        "run": change.run.run,
        "command": change.run.command,
        "inventory": change.run.inventory,
        "name": change.name,
        "started": (change.started or change.run.at).isoformat(),
        "finished": change.finished.isoformat() if change.finished else None,
        **describe_target(change.plan, change.outcome),
    }


def _change_row(change: PastTarget) -> tuple[str, ...]:
    plan, outcome, failure = change.plan, change.outcome, change.outcome.failure
    return (
        change.run.run,
        moment(change.started or change.run.at),
        plan.id,
        plan.release,
        outcome.action,
        plan.chart_version or plan.installed_version or "-",
        str(outcome.revision or "-"),
        state_words(outcome.state, change.run.command),
        f"{failure.reason}: {failure.message}" if failure else why(plan),
    )


def recorded_lines(changes: Sequence[TargetChange]) -> Lines:
    """Lay out what the clusters have recorded, with a paragraph for each run."""
    if not changes:
        return ["The clusters have no record of such a change."]
    by_run = groupby(changes, lambda found: found.change.run)
    return paragraphs(_recorded_run(list(own)) for _, own in by_run)


def describe_recorded(found: TargetChange) -> Json:
    """Describe for JSON one change that a cluster has recorded."""
    change = found.change
    return {
        "id": found.id,
        "cluster": found.cluster,
        "namespace": found.release.namespace,
        "release": found.release.name,
        "run": change.run,
        "at": change.at.isoformat(),
        "what": change.what,
        "result": change.result or None,
        "chart": change.chart,
        "revision": change.revision,
        **asdict(change.author),
    }


def _recorded_run(changes: Sequence[TargetChange]) -> Lines:
    """Write one run's changes in the order of time. Targets that fared alike share a line."""
    oldest_first = sorted(changes, key=lambda found: found.change.at)
    targets = grouped((_what_happened(found.change), found.id) for found in oldest_first)
    first = oldest_first[0].change
    # The shards of one run can have different CI jobs, so list each distinct signature.
    signatures = dict.fromkeys(signature(found.change.author) for found in oldest_first)
    return [
        f"{moment(first.at)}  run {first.run}",
        *(f"  {text}" for text in signatures if text),
        *(f"  {listed(sorted(set(ids)))}: {what}" for what, ids in targets.items()),
    ]


def _what_happened(change: PastChange) -> str:
    what = f"{change.what} -> {change.chart}" if change.chart else change.what
    return f"{what}; {change.result}" if change.result else what
