"""Reads the status of a custom resource: by the table of kinds, by convention, or by a guess."""

from dataclasses import replace

from fleetdeploy.health.custom.conditions import Condition, conditions_of, names_its_generation
from fleetdeploy.health.custom.gateway import with_named_parents
from fleetdeploy.health.custom.guesses import guess
from fleetdeploy.health.custom.kinds import OBSERVES_ONLY_SUCCESS, read_known
from fleetdeploy.health.custom.vocabulary import BAD, intended, words
from fleetdeploy.health.states import (
    SILENT,
    UNOBSERVED,
    Health,
    Readiness,
    behind,
    failed,
    progressing,
    worst,
)
from fleetdeploy.health.workloads import has_zero_replicas
from fleetdeploy.model.objects import Json
from fleetdeploy.objects.conditions import explanation, section
from fleetdeploy.objects.manifests import group_kind

# A field, an annotation or a label with one of these names suspends its object while it is true.
_SUSPENDING_NAMES = {
    "hibernate",
    "hibernated",
    "hibernation",
    "pause",
    "pause reconciliation",
    "paused",
    "stopped",
    "suspend",
    "suspended",
}
# With any of these spec fields and values, KubeVirt does not start a virtual machine.
_OFF = [("runStrategy", "Halted"), ("runStrategy", "Manual"), ("running", False)]


def read_status(live: Json, rendered: Json) -> Readiness:
    """Judge a live custom resource.

    `rendered` is its manifest, which shows whether the chart itself suspends it or scales it to 0.
    """
    suspended_by = _suspending_settings(live)
    if not suspended_by.isdisjoint(_suspending_settings(rendered)):
        # A stopped operator may never look at the object, so only a failure counts.
        state = _read(_without_idle_conditions(live))
        return state if state.health is Health.FAILED else Readiness("suspended by the chart")
    if has_zero_replicas(live) and has_zero_replicas(rendered):
        state = _read(_without_idle_conditions(live))
        return replace(state, summary="scaled to 0 by the chart") if state.ready else state
    state = _read(live)
    if suspended_by and not state.ready:
        setting = min(suspended_by)
        hint = f"The chart does not set {setting}. Take that away, or set it in the values."
        return replace(state, summary=f"is suspended; {state.summary}").as_guess(hint)
    return state


def only_guessed(live: Json) -> bool:
    """Tell whether a custom resource's health can only be guessed from its status.

    That is so if it is not suspended, and neither the table of known kinds nor a standard condition
    gives its state.
    """
    if _suspending_settings(live):
        return False
    return read_known(live).silent and _by_convention(live).silent


def _read(live: Json) -> Readiness:
    live = with_named_parents(live)
    state = read_known(live)
    if state.silent:
        state = _by_convention(live)
        if state.ready:
            state = worst([state, guess(live)])
    if not behind(live, section(live, "status")):
        return state
    if state.health is not Health.FAILED:
        return UNOBSERVED
    # Some operators, such as Flux, advance the status's observedGeneration only on success.
    if names_its_generation(live) or group_kind(live) in OBSERVES_ONLY_SUCCESS:
        return state
    return progressing(f"{UNOBSERVED.summary}, and last reported: {state.summary}")


def _by_convention(live: Json) -> Readiness:
    """Judge by the standard conditions of Kubernetes' API conventions and of kstatus."""
    found = conditions_of(live)
    main = found.get("Ready") or found.get("Available")
    stalled, busy = found.get("Stalled"), found.get("Reconciling")
    if stalled and stalled.true:
        if behind(live, stalled.body):
            return UNOBSERVED
        return failed(f"has stalled: {explanation(stalled.body)}", final=True)
    if main and behind(live, main.body):
        return UNOBSERVED
    state = SILENT
    if main:
        state = Readiness(main.type.lower()) if main.true else main.unmet()
    # An operator that retries after a failure also sets `Reconciling`. Report the failure, which is
    # more informative.
    if busy and busy.true and state.health is not Health.FAILED:
        return progressing(f"is reconciling: {explanation(busy.body)}")
    return state


def _suspending_settings(obj: Json) -> set[str]:
    """Name the fields, annotations and labels that suspend an object, such as `spec.suspend`."""
    vendor = ".".join(group_kind(obj)[0].split(".")[-2:])
    settings = {f"spec.{key}": (key, value) for key, value in section(obj, "spec").items()}
    for part in ("annotations", "labels"):
        for key, value in section(obj, "metadata", part).items():
            domain, _, name = str(key).partition("/")
            # Crossplane's annotation works on the kinds of every group.
            if domain.endswith((vendor, "crossplane.io")):
                settings[key] = (name, value)
    return {setting for setting, (name, value) in settings.items() if _suspends(name, value)}


def _suspends(name: str, value: object) -> bool:
    is_on = value is True or value in ("true", "on")
    return (name, value) in _OFF or (is_on and " ".join(words(name)) in _SUSPENDING_NAMES)


def _without_idle_conditions(live: Json) -> Json:
    """Return the object without the conditions that are false only because nothing runs."""
    if not section(live, "status"):
        return live
    found = conditions_of(live).values()
    kept = [condition.body for condition in found if not _is_idle(condition)]
    # An empty list would look like an operator that has yet to report.
    return {**live, "status": {**section(live, "status"), "conditions": kept or None}}


def _is_idle(condition: Condition) -> bool:
    if condition.true or not BAD.isdisjoint(words(condition.reason)):
        return False
    serving = not {"available", "healthy", "ready"}.isdisjoint(words(condition.type))
    return serving or intended(condition.reason)
