"""What a command wants of one release."""

from dataclasses import dataclass, field

from fleetdeploy.model.fleet import Chart, OnFailure
from fleetdeploy.model.objects import Json
from fleetdeploy.model.options import Consent
from fleetdeploy.model.record import Change
from fleetdeploy.model.release import History


@dataclass(frozen=True, slots=True)
class Deployed:
    """The release should run this chart with these values."""

    inventory: str
    chart: Chart
    values: Json = field(repr=False)
    inputs_digest: str
    consent: Consent = field(default_factory=Consent)
    reapply: bool = False
    test: bool = field(default=False, kw_only=True)
    options: Json = field(default_factory=dict, kw_only=True, repr=False)
    """The options that are part of `inputs_digest`."""
    undoes_failures: bool = field(default=True, kw_only=True)
    """Whether a failed change is undone. False under `onFailure: keep`."""
    post_rendered: bool = field(default=False, kw_only=True)
    """Whether there is a post-renderer, whose output can change although the inputs do not."""


@dataclass(frozen=True, slots=True)
class Remediated:
    """The release should be as it was before an attempt that has failed."""

    run: str
    before: History
    first_install: bool
    on_failure: OnFailure = "rollback"
    needed_by: tuple[str, ...] = ()
    """The installed targets that may have come to rely on a first install."""
    data: tuple[str, ...] = ()
    """The PersistentVolumeClaims of a first install that are bound, or may have been."""
    reported: bool = False
    """An earlier run has reported the change as deployed."""


@dataclass(frozen=True, slots=True)
class Reverted:
    """The release should be as it was before an earlier run's change."""

    inventory: str
    change: Change
    consent: Consent = field(default_factory=Consent)
    later: tuple[Change, ...] = ()
    """The changes that followed it and are undone with it, oldest first."""

    @property
    def runs(self) -> list[str]:
        """The ids of the runs that are undone, oldest first."""
        return [change.run for change in (self.change, *self.later)]


@dataclass(frozen=True, slots=True)
class Uninstalled:
    """The release should be gone."""

    inventory: str
    orphan: bool = False
    consent: Consent = field(default_factory=Consent)


Desired = Deployed | Remediated | Reverted | Uninstalled
