"""Writes `--output json` and `--output jsonl`. No field may ever be renamed or removed."""

import json
from collections.abc import AsyncIterable, Iterable, Sequence
from dataclasses import asdict
from typing import TextIO

from fleetdeploy.model.errors import Problem
from fleetdeploy.model.events import Event, RunStarted, encode_event
from fleetdeploy.model.objects import Json, ObjectRef
from fleetdeploy.model.outcome import ExitCode, Outcome
from fleetdeploy.model.plan import Conflict, Plan, TargetPlan
from fleetdeploy.model.record import LastRun
from fleetdeploy.model.rollout import CheckPlan
from fleetdeploy.output.pipe import put
from fleetdeploy.report.run_state import RunState, WaveState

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
    return json.dumps(document, indent=None if one_line else 2) + "\n"


def entry_lines(entries: Iterable[Json]) -> str:
    """Encode the entries of a list as JSON Lines."""
    return "".join(as_text(_VERSION | entry, one_line=True) for entry in entries)


def describe(run: RunState) -> Json:
    """Return the document of a command that works on targets."""
    plan = run.plan or Plan("", "", ())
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
        "shared": [
            {
                **_identity(shared.cluster, shared.object),
                "claimants": list(shared.claimants),
                "details": list(shared.details),
            }
            for shared in plan.shared
        ],
    }


def describe_target(target: TargetPlan, outcome: Outcome) -> Json:
    """Return a target's entry in the document."""
    failure = outcome.failure
    entry = {
        "id": target.id,
        "cluster": target.cluster,
        "namespace": target.namespace,
        "release": target.release,
        "action": outcome.action.value,
        "state": outcome.state.value,
        "revision": outcome.revision,
        "reason": failure.reason.value if failure else None,
        "message": failure.message if failure else None,
        "hint": failure.hint if failure else None,
        "evidence": list(failure.evidence) if failure else [],
        "why": target.why,
        "wave": target.wave,
        "chart": target.chart,
        "needs": list(target.needs),
        "chartVersion": target.chart_version,
        "installedVersion": target.installed_version,
        "notes": list(outcome.notes),
        "warnings": list(target.warnings),
        "steps": list(target.steps),
        "drift": list(outcome.drift),
        "awaits": list(target.awaits),
        "hold": asdict(target.hold) if target.hold else None,
    }
    changes = [{"title": c.title, "change": c.change, "diff": c.diff} for c in target.changes]
    return {**entry, "changes": changes} if changes else entry


def _wave(wave: WaveState) -> Json:
    plan = wave.plan
    return {
        "name": plan.name,
        "targets": list(plan.targets),
        "soak": plan.soak,
        "approve": plan.approve,
        "requires": plan.requires,
        "checks": [_check(check, wave) for check in plan.checks],
    }


def _check(check: CheckPlan, wave: WaveState) -> Json:
    latest = wave.checks[check.name].latest.get(check.targets[0])
    return {
        "name": check.name,
        "kind": check.kind,
        "description": check.description,
        "every": check.every,
        "targets": list(check.targets),
        "result": latest.reading.result.value if latest else None,
        "message": latest.reading.message if latest else None,
        "value": latest.reading.value if latest else None,
        "final": latest.final if latest else False,
    }


def _past(outcome: Outcome) -> Json:
    run, failure = outcome.last_run, outcome.last_failure
    return {
        "images": list(outcome.images),
        "lastRun": run and _last_run(run),
        "lastFailure": failure and {**asdict(failure), "at": failure.at.isoformat()},
    }


def _last_run(last: LastRun) -> Json:
    return {
        "run": last.run,
        "at": last.at.isoformat(),
        "undone": last.undone,
        "undoes": last.undoes,
        **asdict(last.author),
    }


def _conflict(conflict: Conflict) -> Json:
    return {
        **_identity(conflict.cluster, conflict.object),
        "claimants": list(conflict.claimants),
        "owner": conflict.owner,
        "fixes": [
            {"summary": fix.summary, "patch": fix.patch, "notes": list(fix.notes)}
            for fix in conflict.fixes
        ],
        "template": conflict.template or None,
        "message": conflict.message,
        "differences": list(conflict.differences),
    }


def _identity(cluster: str, ref: ObjectRef) -> Json:
    return {
        "cluster": cluster,
        "group": ref.group,
        "kind": ref.kind,
        "namespace": ref.namespace,
        "name": ref.name,
    }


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
