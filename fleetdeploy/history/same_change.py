"""Recognises one change that several runs rolled out: wave by wave, or after an interruption."""

from collections.abc import Callable, Collection, Iterable, Mapping

from fleetdeploy.history import past
from fleetdeploy.model import digests
from fleetdeploy.model.fleet import Chart
from fleetdeploy.model.objects import Json
from fleetdeploy.model.record import Change, Record
from fleetdeploy.model.release import Stored
from fleetdeploy.objects.fields import Path, differing, rewritten

_LENGTH = 8


def fingerprints(
    fleet_inputs: str,
    current: Stored | None,
    chart: Chart,
    values: Json,
    mask: Callable[[str], str],
) -> tuple[str, ...]:
    """Return a digest of all that the run deploys, and one of what an upgrade alters.

    The second digest matches even between runs that selected different targets. It covers so few
    values that a secret could be guessed from it, so the values are masked first.
    """
    altered: object = None
    if current and (current.chart_name, current.chart_version) != (chart.name, chart.version):
        altered = [chart.name, chart.version]
    elif current and (paths := differing(current.values, values)):
        altered = sorted([repr(path), _masked(_at(values, path), mask)] for path in paths)
    return tuple(digests.digest(subject, _LENGTH) for subject in (fleet_inputs, altered) if subject)


def left_in_place(undone: Iterable[Change], records: Mapping[str, Record]) -> dict[str, Change]:
    """Return, by target, each change that stays although another run's same change is undone."""
    undone = list(undone)
    runs = {change.run for change in undone}
    undone_prints = {fingerprint for change in undone for fingerprint in change.fingerprints}
    staying = {target: _last_besides(runs, record) for target, record in records.items()}
    return {t: c for t, c in staying.items() if c and not undone_prints.isdisjoint(c.fingerprints)}


def _last_besides(runs: Collection[str], record: Record) -> Change | None:
    found = None
    for change in past.changes(record):
        if change.run not in runs and not change.undone and change.after:
            found = change
        elif found and change.run in runs and change.before == found.before:
            found = None  # That change never took effect, and this run tried it again.
    return found


def _at(values: object, path: Path) -> object:
    """Return the value at a path, or the whole list if the path leads into one."""
    for key in path:
        if not isinstance(values, dict):
            break
        values = values.get(key)
    return values


def _masked(value: object, mask: Callable[[str], str]) -> object:
    """Mask a value, making text of every scalar. Stored fingerprints depend on that."""
    return rewritten(value, lambda scalar: mask(str(scalar)))
