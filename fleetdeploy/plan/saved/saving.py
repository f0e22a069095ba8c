"""Saves a plan to a file, and reads one back."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from anyio import to_thread

from fleetdeploy.fleet.fleet import Fleet, known_targets
from fleetdeploy.inventory.waves import by_target
from fleetdeploy.model import saved_plan as saved
from fleetdeploy.model.digests import digest
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.events import Notice
from fleetdeploy.model.options import Consent
from fleetdeploy.model.plan import WavePlan
from fleetdeploy.model.saved_plan import SavedPlan
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.saved import format, inputs, pins
from fleetdeploy.plan.saved.inputs import Digester
from fleetdeploy.system.files import write_whole

_MOST_BYTES = 2**28
_HINT = "Give --plan the file that --out wrote, or save a new one."


def read(path: Path) -> SavedPlan:
    """Read a saved plan from a file. Raises InputError."""
    try:
        with path.open("rb") as file:
            return format.decode(file.read(_MOST_BYTES))
    except OSError as error:
        raise InputError(Problem(f"cannot read {path}: {error.strerror}", _HINT)) from None
    except ValueError as error:
        raise InputError(Problem(f"{path} {error}", _HINT)) from None


def check_destination(path: Path) -> None:
    """Refuse to replace anything but an empty file or another plan. Raises InputError."""
    with _writing(path):
        if not path.exists():
            return
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(100)
            if not start or format.is_plan(start):
                return
    cause = f"{path} exists and is not a saved plan, so it is left as it is"
    raise InputError(Problem(cause, "Give --out the name of a new file."))


def write(path: Path, plan: SavedPlan) -> None:
    """Write a saved plan to a file, whole or not at all. Raises InputError."""
    check_destination(path)
    with _writing(path):
        write_whole(path, format.encode(plan))


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"cannot write {path}: {error.strerror}"
        raise InputError(Problem(cause, "Give --out a file that you may write.")) from None


async def save(
    fleet: Fleet,
    assessments: Sequence[Assessment],
    waves: Sequence[WavePlan],
    flags: saved.SavedFlags,
    path: Path,
) -> None:
    """Save the plan with digests of its inputs and renders. Raises InputError."""
    salt = secrets.token_hex(16)
    digests = await to_thread.run_sync(digester(fleet, salt).digests)
    renders = await pins.of_changes(fleet, assessments, salt)
    decisions = {a.id: _decision(a, salt, renders.get(a.id)) for a in assessments}
    planned = {
        name: replace(target, inputs=digests[name], decision=decisions.get(name))
        for name, target in targets(fleet, waves).items()
    }
    store(fleet, path, SavedPlan(fleet.name, timestamp(), salt, flags, clusters(fleet), planned))
    for folder in {source.location for source in fleet.charts if source.kind == "folder"}:
        if path.resolve().is_relative_to(folder):
            where = f"{path} is in the chart's folder"
            fleet.emit(Notice(f"{where}, and so changes the chart unless .helmignore lists it"))


def timestamp() -> datetime:
    """Return the present time, in whole seconds, to date a plan with."""
    return datetime.now(UTC).replace(microsecond=0)


def store(fleet: Fleet, path: Path, plan: SavedPlan) -> None:
    """Write a plan, and say how to apply it. Raises InputError."""
    write(path, plan)
    advice = f"`fleetdeploy {plan.command}` applies it with --plan"
    fleet.emit(Notice(f"saved to {path}; {advice}", "info"))


def digester(fleet: Fleet, salt: str) -> Digester:
    """Return a digester for the values and settings of the selected targets."""
    values = {
        target.id: inputs.private_inputs(target, fleet.desired(target, Consent()).values)
        for target in known_targets(fleet.selected)
    }
    return Digester(values, inputs.settings_by_target(fleet.inventory, values), salt)


def targets(fleet: Fleet, waves: Sequence[WavePlan]) -> dict[str, saved.SavedTarget]:
    """Describe the selected targets as a plan stores them, still without digests and decisions."""
    wave_of, found = by_target(waves), {}
    for target in known_targets(fleet.selected):
        chart = fleet.charts[target.versioned_chart]
        found[target.id] = saved.SavedTarget(
            cluster=target.cluster,
            namespace=target.namespace,
            release=fleet.release_of(target).name,
            wave=wave_of[target.id].name,
            chart=saved.SavedChart(chart.name, chart.version, chart.digest),
            inputs=saved.SavedInputs({}, ()),
        )
    return found


def clusters(fleet: Fleet) -> dict[str, saved.SavedCluster]:
    """Return the address and uid of each cluster that answered."""
    answered = (cluster for cluster in fleet.clusters.values() if not cluster.info.failure)
    return {c.name: saved.SavedCluster(c.info.address, c.info.uid) for c in answered}


def updates(assessment: Assessment) -> tuple[str, ...]:
    """Name the CRDs and the namespace that a target updates, and the objects that it takes over."""
    refs = (*(update.manifest.ref for update in assessment.updates), *assessment.takes)
    return tuple(map(str, refs))


def repairs(assessment: Assessment, salt: str) -> dict[str, str]:
    """Name each missing object and drifted field, keyed by a digest that is safe to save."""
    health = assessment.observed.health
    found = [(ref, str(ref)) for ref in health.missing] if health else []
    found += ((repair.ref, repair.name) for repair in assessment.repairs)
    return {digest([salt, ref.namespace, name], 16): name for ref, name in found}


def _decision(
    assessment: Assessment, salt: str, render: saved.SavedRender | None
) -> saved.SavedDecision:
    observed, blocked = assessment.observed, assessment.blocked
    return saved.SavedDecision(
        at=max([observed.at, *(entry.at for entry in observed.record.entries)]),
        action=assessment.action,
        revision=saved.SavedRevision.last_of(observed.history),
        updates=updates(assessment),
        repairs=tuple(repairs(assessment, salt)),
        awaits_render=assessment.awaits_render,
        blocked=blocked.reason if blocked and not assessment.hold else None,
        render=render,
    )
