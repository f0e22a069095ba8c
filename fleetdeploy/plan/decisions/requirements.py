"""Decides whether the wave that another one `requires` has proven what is new to a target.

A target's chart, images, changed values and patches can be new. Values and patches count only if
the inventory also gives them to the required wave. Each must have been proven in that wave, or have
run well on the target itself, and must not have failed in that wave since.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from fleetdeploy.history import past, proof
from fleetdeploy.history.past import Verdicts
from fleetdeploy.history.proof import Proof
from fleetdeploy.model.digests import digest
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.fleet import Chart, Target
from fleetdeploy.model.objects import Json
from fleetdeploy.model.plan import WavePlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.record import Entry, IdleImages, Record, image_mark
from fleetdeploy.model.release import Contents, Stored
from fleetdeploy.model.text import listed
from fleetdeploy.objects.fields import Path, differing, dotted, leaves, value_at
from fleetdeploy.objects.manifests import images_in
from fleetdeploy.plan.decisions.observed import Observed
from fleetdeploy.plan.decisions.settings import Setting
from fleetdeploy.plan.decisions.standing import unfinished_change
from fleetdeploy.release import labels, stored_chart

RUN_REQUIRED_WAVE = "Run that wave until it succeeds, and then this one."
_START_IT = "Let a pod run it there with its health checked, and run that wave again."
_EMERGENCY = "In an emergency, pass --ignore-requires."


@dataclass(frozen=True, slots=True)
class Gap:
    """One way in which the required wave falls short."""

    what: str
    hint: str = RUN_REQUIRED_WAVE
    may_have_failed: bool = False
    """Whether the wave shows a failure or could hide one, and does not merely lack a pass."""


@dataclass(frozen=True, slots=True)
class Trial:
    """A revision that a target has run or is about to run, and how well it did."""

    chart: str
    """The chart's name and version."""
    is_chart: Callable[[Chart], bool]
    images: Collection[str]
    values: Json | None
    """None if Helm's history no longer has the revision."""
    lacks: str | None = None
    """What the revision must still do to be proven, such as `passed its soak`."""
    failed: bool = False
    """Whether it has failed, or was rolled back."""
    how: str = "has failed"
    """The words for `failed` in a message."""
    cause: str | None = None
    """What is wrong with the revision now, if it is in service and unhealthy."""
    idle_images: IdleImages = field(default_factory=dict)
    patches: Collection[str] = ()
    """The digests of the revision's patches."""
    settings: Mapping[str, Setting] = field(default_factory=dict)
    """The settings that the revision has, out of those that the inventory now gives its target."""

    @property
    def is_proven(self) -> bool:
        """Whether the revision has passed all that is asked of it, and has not failed."""
        return not (self.failed or self.lacks)

    def compared_to(self, given: "Trial") -> "Trial":
        """Return a copy that knows which of its target's present settings it has."""
        found = (s for s in given.settings.values() if s.is_in(self.values, self.patches))
        return replace(self, settings={setting.key: setting for setting in found})


@dataclass(frozen=True, slots=True)
class Member:
    """A target of the required wave."""

    id: str
    given: Trial
    """What the inventory gives the target, as far as that is known without its secrets."""
    trials: Sequence[Trial] = ()
    """The revisions that the target has run, oldest first."""
    unread: Failure | None = None
    """Why nothing is known of its revisions: it cannot be read, or is blocked."""
    record_hidden: Failure | None = None
    """The server's refusal, if we may not read where the target's record would be."""


@dataclass(frozen=True, slots=True)
class Novelty:
    """A chart, image, value or patch that is new to a target."""

    kind: Literal["chart", "image", "value"]
    """A patch counts as a value."""
    key: str
    """Identifies the novelty, and is equal for all targets that get it."""
    name: str
    is_in: Callable[[Trial], bool]

    def concerns(self, member: Member) -> bool:
        """Tell whether a member could prove the novelty. If none could, no proof is required."""
        if self.kind == "image":
            images = (i for trial in (*member.trials[-1:], member.given) for i in trial.images)
            # Nothing tells which images a member runs if it cannot be read.
            return bool(member.unread) or _repository(self.key) in map(_repository, images)
        return self.kind == "chart" or self.is_in(member.given)

    def why_idle(self, trial: Trial, served: Collection[str]) -> str | None:
        """Return why no pod tried the novelty in a trial, if a target's pods would run it.

        `served` holds the images that the target keeps running. Any pod of one of those tries a
        chart or a value.
        """
        if self.kind == "image":
            return trial.idle_images.get(image_mark(self.key)) if self.key in served else None
        names = set(map(_repository, served))
        alike = (image for image in trial.images if _repository(image) in names)
        causes = [trial.idle_images.get(image_mark(image)) for image in alike]
        return causes[0] if causes and all(causes) else None


def novelties(chart: Chart, new: Trial, old: Sequence[Trial]) -> Iterator[Novelty]:
    """Yield the chart, images, values and patches of `new` that no revision in `old` has.

    `old` is the target's revision in service. For a new target, it is what the other targets of its
    wave run.
    """
    values = new.values or {}
    paths = differing(old[0].values or {}, values) if old else [()]
    every = [
        Novelty("chart", chart.digest, f"the chart {new.chart}", lambda t: t.is_chart(chart)),
        *map(_image, new.images),
        *(_value(*leaf) for path in paths for leaf in leaves(value_at(values, path), path)),
        *map(_setting, new.settings.values()),
    ]
    return (novelty for novelty in every if not any(map(novelty.is_in, old)))


def gaps(
    novelty: Novelty, members: Sequence[Member], served: Collection[str] = ()
) -> Iterator[Gap]:
    """Yield each reason why the required wave has not proven a novelty.

    A member that has never run the novelty, and is not given it by the inventory, need not prove it
    as long as another member does. Nor need one whose pods have not run it. `served` holds the
    images that the waiting target keeps running.
    """
    decisive = [(m, _decisive_trial(novelty, m)) for m in members if novelty.concerns(m)]
    untried = not any(trial or member.unread for member, trial in decisive)
    ran_somewhere = any(_ran_well(novelty, member, served) for member, _ in decisive)
    for member, trial in decisive:
        if member.unread:
            hint = member.unread.hint or RUN_REQUIRED_WAVE
            yield Gap(f"{member.id}: {member.unread.message}", hint, may_have_failed=True)
        elif trial and trial.failed:
            what = f"{novelty.name} {trial.how} on {member.id}"
            yield Gap(f"{what}: {trial.cause}" if trial.cause else what, may_have_failed=True)
        elif trial and trial.lacks and member.record_hidden:
            what = f"you may not read whether {member.id} has {trial.lacks}"
            hint = "Ask for this right, or run that wave yourself."
            yield Gap(f"{what}: {member.record_hidden.message}", hint)
        elif trial and not ran_somewhere and (cause := novelty.why_idle(trial, served)):
            yield Gap(f"no pod of {member.id} was seen to run {novelty.name}: {cause}", _START_IT)
        elif trial and trial.lacks:
            yield Gap(f"with {novelty.name}, {member.id} has not {trial.lacks}")
        elif trial is None and (untried or novelty.is_in(member.given)):
            yield _never_run(novelty, member)


def without_members(required: Sequence[Target], key: str | None) -> Iterator[Gap]:
    """Yield a gap if the required wave has no target that could prove a change to this release."""
    alike = [target for target in required if target.key == key]
    kind = f"target of the release `{key}`" if key else "target"
    if not required:
        yield Gap(f"it has no {kind}", "Change that wave's `selector` or `size` to take one.")
    elif not alike:
        hint = (
            "Widen the release's `selector` so that it runs in that wave too. To ship it without "
            f"proof, run it alone: -t '*:{key}' --ignore-requires."
        )
        yield Gap(f"it has no {kind}", hint)
    elif all(target.hold for target in alike):
        yield Gap(f"every {kind} in it is held", "Lift a hold, or add a target to that wave.")


def unmet(
    wave: WavePlan,
    by_novelty: Mapping[Novelty, list[Gap]],
    own: Member,
    served: Collection[str] = (),
) -> Failure | None:
    """Return the failure for a target's gaps. What has run well on it before needs no new proof."""
    found: list[Gap] = []
    for novelty, its_gaps in by_novelty.items():
        ran_well = _ran_well(novelty, own, served)
        found += (gap for gap in its_gaps if gap.may_have_failed or not ran_well)
    if not found:
        return None
    first, *others = dict.fromkeys(gap.what for gap in found)
    message = f"wave {wave.name} requires wave {wave.requires}, but {first}"
    more = (f"also: {listed(others, 5)}",) if others else ()
    hint = found[0].hint
    if "--ignore-requires" not in hint:
        hint = f"{hint} {_EMERGENCY}".strip()
    return Failure(Reason.REQUIREMENT_UNMET, message, hint, evidence=more)


def planned(chart: Chart, contents: Contents, values: Json) -> Trial:
    """Return the trial for a planned revision, which is assumed to succeed."""
    name = f"{chart.name} {chart.version}"
    return Trial(name, lambda other: other.digest == chart.digest, images_of(contents), values)


def of_revision(stored: Stored, record: Record) -> Trial:
    """Return what a revision runs, without a verdict."""
    name, revision = f"{stored.chart_name} {stored.chart_version}", stored.revision
    entry = past.entry_that_made(record, revision)
    patches = entry.patches if entry else ()
    images = images_of(stored.contents)
    return Trial(name, partial(_is_of_chart, stored), images, stored.values, patches=patches)


def trials(observed: Observed, asked: Proof, *, test: bool) -> list[Trial]:
    """Return the revisions that a member has run, oldest first.

    Revisions that Helm no longer stores are taken from the target's record. `observed.health`
    counts for the last revision, so the caller must clear it if the live objects were edited.
    """
    known = past.verdicts(observed.record)
    kept = {revision.uid for revision in observed.history}
    found = []
    for entry in observed.record.entries:
        if entry.uid and entry.uid not in kept and entry.chart_digest:
            verdicts = known[entry.uid]
            tested = test and verdicts.tests is not None
            found.append(_with_verdicts(_of_entry(entry), verdicts, asked, test=tested))
    for number, stored in sorted(observed.stored.items()):
        verdicts = known[stored.revision.uid]
        trial = of_revision(stored, observed.record)
        if number == observed.revision and stored.revision.status == "deployed" and observed.health:
            verdicts = _as_seen_now(verdicts, observed)
            if wait := observed.health.waiting_for:
                trial = replace(trial, cause=wait.message)
        elif _was_rolled_back(number, observed):
            verdicts = verdicts.rolled_back()
        found.append(
            _with_verdicts(trial, verdicts, asked, test=test and stored.contents.has_tests)
        )
    return found


def images_of(contents: Contents) -> tuple[str, ...]:
    """Return the images that a revision runs, those of its hooks included."""
    return images_in((*contents.objects, *contents.shared, *contents.hooks))


def chart_mark(chart: Chart) -> str:
    """Return the short digest that identifies a chart in a history entry."""
    return digest(chart.digest, 16)


def _decisive_trial(novelty: Novelty, member: Member) -> Trial | None:
    """Return the trial that decides whether a member has proven a novelty, if it ever ran it.

    A failed change counts only against what it introduced, and not against what already ran well. A
    failed change that introduced nothing, such as a reinstall, counts against all its contents.
    """
    decisive, last_good = None, None
    for trial in member.trials:
        if novelty.is_in(trial):
            if decisive is None:
                decisive = trial
            elif trial.failed:
                is_new = last_good is None or not novelty.is_in(last_good)
                if is_new or (last_good and _repeats(trial, last_good)):
                    decisive = trial
            elif trial.is_proven or not decisive.is_proven:
                decisive = trial
        if trial.is_proven:
            last_good = trial
    return decisive


def _ran_well(novelty: Novelty, member: Member, served: Collection[str]) -> bool:
    """Tell whether a member has proven a novelty in a trial whose pods ran it."""
    with_pods = [t for t in member.trials if t.failed or not novelty.why_idle(t, served)]
    decisive = _decisive_trial(novelty, replace(member, trials=with_pods))
    return decisive is not None and decisive.is_proven


def _was_rolled_back(number: int, observed: Observed) -> bool:
    """Tell whether Helm's history shows a rollback past this revision, whoever made it."""
    later = (stored for made, stored in observed.stored.items() if made > number)
    return any(stored.restores and stored.restores < number for stored in later)


def _repeats(trial: Trial, earlier: Trial) -> bool:
    """Tell whether nothing is known to differ between two trials."""
    same_values = trial.values is None or earlier.values is None or trial.values == earlier.values
    same_chart = (trial.chart, trial.images) == (earlier.chart, earlier.images)
    return same_values and same_chart and set(trial.patches) == set(earlier.patches)


def _never_run(novelty: Novelty, member: Member) -> Gap:
    now = f"runs {member.trials[-1].chart}" if member.trials else "is not installed"
    if member.trials and novelty.name == f"the chart {member.trials[-1].chart}":
        now += " with other content"
    return Gap(f"{member.id} has never run {novelty.name} (it {now})")


def _image(image: str) -> Novelty:
    return Novelty("image", image, f"the image {image}", lambda trial: image in trial.images)


def _repository(image: str) -> str:
    return re.sub(r":[^/]*$", "", image.partition("@")[0])


def _value(path: Path, value: object) -> Novelty:
    def is_in(trial: Trial) -> bool:
        return trial.values is not None and value_at(trial.values, path) == value

    return Novelty("value", repr((path, value)), f"this value of {dotted(path)}", is_in)


def _setting(setting: Setting) -> Novelty:
    return Novelty("value", setting.key, setting.name, lambda trial: setting.key in trial.settings)


def _of_entry(entry: Entry) -> Trial:
    return Trial(
        entry.chart or "",
        lambda chart: chart_mark(chart) == entry.chart_digest,
        entry.images,
        None,
        patches=entry.patches,
    )


def _is_of_chart(stored: Stored, chart: Chart) -> bool:
    if (stored.chart_name, stored.chart_version) != (chart.name, chart.version):
        return False
    if (labelled := labels.is_of_chart(stored.revision, chart.digest)) is not None:
        return labelled
    # Without our label there is only Helm's record, which leaves subcharts out.
    changed = stored_chart.changed_files(stored.chart_files, chart)
    return not (changed or stored_chart.has_subcharts(chart))


def _as_seen_now(verdicts: Verdicts, observed: Observed) -> Verdicts:
    assert observed.health
    if observed.health.waiting_for:
        return replace(verdicts, blamed=True)
    # Being healthy now does not clear a revision that has failed, or whose run ended while it was
    # still waiting for health.
    if verdicts.failed or unfinished_change("health", observed):
        return verdicts
    return replace(verdicts.with_idle(observed.health.idle_images), healthy=True)


def _with_verdicts(trial: Trial, verdicts: Verdicts, asked: Proof, *, test: bool) -> Trial:
    lacks = None
    if test and not verdicts.tests:
        lacks = "passed its tests"
    elif not verdicts.healthy:
        lacks = "been seen healthy"
    elif lacking := asked - proof.shown_by(verdicts):
        lacks = f"passed its {' and '.join(lacking.parts)}"
    how = "was rolled back" if verdicts.taken_back else trial.how
    return replace(
        trial, lacks=lacks, failed=verdicts.failed, how=how, idle_images=verdicts.idle_images
    )
