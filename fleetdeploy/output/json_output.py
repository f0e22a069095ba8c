"""Writes `--output json` and `--output jsonl`. No field may ever be renamed or removed."""

import json
from collections.abc import AsyncIterable, Iterable, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import TextIO

from fleetdeploy.model.errors import Problem
from fleetdeploy.model.events import Event, RunStarted, encode_event
from fleetdeploy.model.objects import Json
from fleetdeploy.model.outcome import ExitCode, Outcome
from fleetdeploy.model.plan import Conflict, SharedPlan, TargetPlan
from fleetdeploy.model.rollout import CheckPlan
from fleetdeploy.output.pipe import put
from fleetdeploy.report.run_state import EMPTY_PLAN, CheckState, RunState, WaveState

FORMAT_VERSION = 1
_VERSION = {"formatVersion": FORMAT_VERSION}


async def write(events: AsyncIterable[Sequence[Event]], stream: TextIO) -> None:
    """Print the command's document once its events have ended."""
    await put(stream, as_text(describe(await RunState.gather(events))))


def envelope(command: str, code: ExitCode | None, errors: Iterable[Problem] = ()) -> Json:
    """Return the fields that the document of every command has."""
    return {
        **_VERSION,
        "run": None,
        "targets": [],
        "conflicts": [],
        "errors": [
            {"message": error.cause, "hint": error.hint, "file": error.file, "line": error.line}
            for error in errors
        ],
        "command": command,
        "exitCode": code,
    }


def as_text(document: Json, *, one_line: bool = False) -> str:
    """Encode a document, with a newline at its end."""
    return json.dumps(document, indent=None if one_line else 2, default=datetime.isoformat) + "\n"


def entry_lines(entries: Iterable[Json]) -> str:
    """Encode the entries of a list as JSON Lines."""
    return "".join(as_text(_VERSION | entry, one_line=True) for entry in entries)


def describe(run: RunState) -> Json:
    """Return the document of a command that works on targets."""
    plan = run.plan or EMPTY_PLAN
    targets = []
    for target, outcome in run.results():
        entry = describe_target(target, outcome)
        if run.command == "status":
            entry |= _past(outcome)
        if not plan.compared:
            entry["action"] = None  # `none` would claim that nothing is pending
        targets.append(entry)
    return {
        **envelope(run.command, run.exit_code, run.errors),
        "run": run.id,
        "targets": targets,
        "conflicts": [_conflict(conflict) for conflict in plan.conflicts],
        "warnings": run.warnings,
        "orphans": [asdict(orphan) for orphan in plan.orphans],
        "waves": [_wave(wave) for wave in run.waves.values()],
        "shared": [_shared(shared) for shared in plan.shared],
    }


def describe_target(target: TargetPlan, outcome: Outcome) -> Json:
    """Return a target's entry in the document."""
    failure = outcome.failure
    entry = {
        **fields(target, "id", "cluster", "namespace", "release"),
        **fields(outcome, "action", "state", "revision"),
        "reason": failure and failure.reason,
        "message": failure and failure.message,
        "hint": failure and failure.hint,
        "evidence": failure.evidence if failure else [],
        **fields(target, "why", "wave", "chart", "needs", "warnings", "steps", "awaits"),
        "chartVersion": target.chart_version,
        "installedVersion": target.installed_version,
        **fields(outcome, "notes", "drift"),
        "hold": target.hold and asdict(target.hold),
    }
    changes = [fields(change, "title", "change", "diff") for change in target.changes]
    return {**entry, "changes": changes} if changes else entry


def _wave(wave: WaveState) -> Json:
    checks = [_check(check, wave.checks[check.name]) for check in wave.plan.checks]
    return fields(wave.plan, "name", "targets", "soak", "approve", "requires") | {"checks": checks}


def _check(check: CheckPlan, state: CheckState) -> Json:
    reading = state.latest.get(check.variant)
    return {
        **fields(check, "name", "kind", "description", "every", "targets"),
        "result": reading and reading.result,
        "message": reading and reading.message,
        "value": reading and reading.value,
        "final": state.final.get(check.variant, False),
    }


def _past(outcome: Outcome) -> Json:
    run, failure = outcome.last_run, outcome.last_failure
    return {
        "images": outcome.images,
        "lastRun": run and fields(run, "run", "at", "undone", "undoes") | asdict(run.author),
        "lastFailure": failure and fields(failure, "run", "at", "reason", "message"),
    }


def _conflict(conflict: Conflict) -> Json:
    return {
        "cluster": conflict.cluster,
        **asdict(conflict.object),
        **fields(conflict, "claimants", "owner"),
        "fixes": [fields(fix, "summary", "patch", "notes") for fix in conflict.fixes],
        "template": conflict.template or None,
        **fields(conflict, "message", "differences"),
    }


def _shared(shared: SharedPlan) -> Json:
    where = {"cluster": shared.cluster, **asdict(shared.object)}
    return where | fields(shared, "claimants", "details")


def fields(source: object, *names: str) -> Json:
    """Return the named attributes as fields. Naming them keeps new attributes out of the JSON."""
    return {name: getattr(source, name) for name in names}


async def write_events(events: AsyncIterable[Sequence[Event]], stream: TextIO) -> None:
    """Print each event as it comes, as JSON Lines."""
    async for batch in events:
        await put(stream, event_lines(batch))


def event_lines(events: Iterable[Event]) -> str:
    """Encode events as JSON Lines."""
    return "".join(map(_line, events))


def _line(event: Event) -> str:
    version = _VERSION if isinstance(event, RunStarted) else {}
    return json.dumps(encode_event(event) | version, separators=(",", ":")) + "\n"
