"""Compares what a wave asks of a target's revision with what the record shows it has passed.

None of this needs a secret, so it also works for targets outside the selection.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from fleetdeploy.history import past
from fleetdeploy.history.past import Verdicts
from fleetdeploy.model.plan import WavePlan
from fleetdeploy.model.record import Record
from fleetdeploy.model.release import Revision
from fleetdeploy.model.rollout import CheckPlan


@dataclass(frozen=True, slots=True)
class Proof:
    """A soak and a set of checks, either asked for or passed. It is false if empty."""

    soak: float = 0
    """The length of the soak, in seconds."""
    checks: frozenset[str] = frozenset()
    """The identities of the checks."""

    def __bool__(self) -> bool:
        return bool(self.soak or self.checks)

    def __sub__(self, other: "Proof") -> "Proof":
        lacking = (c for c in self.checks if not any(_is_same(c, d) for d in other.checks))
        return Proof(self.soak if self.soak > other.soak else 0, frozenset(lacking))

    @property
    def parts(self) -> tuple[str, ...]:
        """The names of the stages that it includes."""
        included = {"soak": bool(self.soak), "checks": bool(self.checks)}
        return tuple(stage for stage in included if included[stage])


def _is_same(one: str, other: str) -> bool:
    """Tell whether two identities name the same check.

    An identity is a digest of the check, and may end in `:` and a digest of its script. The scripts
    are compared only if both identities have one.
    """
    digest, _, script = one.partition(":")
    other_digest, _, other_script = other.partition(":")
    return digest == other_digest and (script == other_script or not (script and other_script))


def required(wave: WavePlan, target: str) -> Proof:
    """Return what a wave asks of one of its targets."""
    return of_wave(wave, wave.checks_by_target.get(target, ()))


def of_wave(wave: WavePlan, checks: Iterable[CheckPlan]) -> Proof:
    """Return a wave's soak, together with these of its checks."""
    return Proof(wave.soak, frozenset(check.identity for check in checks))


def passed(record: Record, revision: Revision) -> Proof:
    """Return what a revision has passed."""
    return shown_by(past.of_revision(record, revision))


def shown_by(verdicts: Verdicts) -> Proof:
    """Return what these verdicts show to have been passed."""
    return Proof(verdicts.soaked, verdicts.checks)
