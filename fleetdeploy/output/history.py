"""Lays out what `history` prints: past runs and past changes, as text and as JSON."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from itertools import groupby

from fleetdeploy.history.journal import PastRun, PastTarget
from fleetdeploy.model.objects import Json
from fleetdeploy.model.outcome import State
from fleetdeploy.model.record import PastChange, TargetChange
from fleetdeploy.model.text import listed
from fleetdeploy.output.json_output import describe_target, fields
from fleetdeploy.output.layout import Lines, headed_table, paragraphs
from fleetdeploy.report.grouping import grouped
from fleetdeploy.report.summary import state_counts, verdict
from fleetdeploy.report.wording import moment, signature, state_words, time_between, why


def run_lines(runs: Sequence[PastRun]) -> Lines:
    """Lay out past runs as a table."""
    return headed_table(map(_run_row, runs)) or ["No runs have been recorded on this machine."]


def describe_run(run: PastRun) -> Json:
    """Describe a past run for JSON."""
    entry = fields(run, "run", "command", "inventory", "name", "chart", "started", "finished")
    return entry | {
        "result": verdict(run.exit_code),
        "exitCode": run.exit_code,
        "counts": run.counts,
    }


def _run_row(run: PastRun) -> dict[str, str]:
    return {
        "RUN": run.run,
        "STARTED": moment(run.started),
        "TOOK": time_between(run.started, run.finished) if run.finished else "-",
        "COMMAND": run.command,
        "NAME": run.name,
        "CHART": run.chart or "-",
        "RESULT": verdict(run.exit_code),
        "TARGETS": _targets(run),
    }


def _targets(run: PastRun) -> str:
    counts = Counter(run.counts) - Counter({State.SKIPPED: run.not_started})
    by_state = state_counts(counts, run.command)
    if not run.not_started:
        return by_state
    not_started = f"{run.not_started} not started"
    return f"{by_state}, {not_started}" if counts else not_started


def change_lines(changes: Sequence[PastTarget]) -> Lines:
    """Lay out the changes to some targets as a table."""
    nothing = "No run that was recorded on this machine has changed such a target."
    return headed_table(map(_change_row, changes)) or [nothing]


def describe_change(change: PastTarget) -> Json:
    """Describe one change to a target for JSON."""
    return {
        **fields(change.run, "run", "command", "inventory"),
        "name": change.name,
        "started": _start_of(change),
        "finished": change.finished,
        **describe_target(change.plan, change.outcome),
    }


def _start_of(change: PastTarget) -> datetime:
    return change.started or change.run.at


def _change_row(change: PastTarget) -> dict[str, str]:
    plan, outcome, failure = change.plan, change.outcome, change.outcome.failure
    return {
        "RUN": change.run.run,
        "STARTED": moment(_start_of(change)),
        "TARGET": plan.id,
        "RELEASE": plan.release,
        "ACTION": outcome.action,
        "VERSION": plan.chart_version or plan.installed_version or "-",
        "REVISION": str(outcome.revision or "-"),
        "RESULT": state_words(outcome.state, change.run.command),
        "WHY": f"{failure.reason}: {failure.message}" if failure else why(plan),
    }


def recorded_lines(changes: Sequence[TargetChange]) -> Lines:
    """Lay out what the clusters have recorded, with a paragraph for each run."""
    by_run = groupby(changes, lambda found: found.change.run)
    return paragraphs(_recorded_run(list(of_run)) for _, of_run in by_run)


def describe_recorded(found: TargetChange) -> Json:
    """Describe for JSON one change that a cluster has recorded."""
    return {
        **fields(found, "id", "cluster"),
        "namespace": found.release.namespace,
        "release": found.release.name,
        **fields(found.change, "run", "at", "what", "chart", "revision"),
        "result": found.change.result or None,
        **asdict(found.change.author),
    }


def _recorded_run(changes: Sequence[TargetChange]) -> Lines:
    """Write one run's changes in the order of time. Targets with one result share a line."""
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
