"""Bad input, failures and warnings: the three things that can be wrong."""

from collections.abc import Iterable
from dataclasses import dataclass

from fleetdeploy.model.objects import ObjectRef
from fleetdeploy.model.reasons import CUT_OFF, Disposition, Reason


@dataclass(frozen=True, slots=True)
class Problem:
    """One thing that is wrong with what the user gave us."""

    cause: str
    hint: str | None = None
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        text = f"{place}: {self.cause}" if place else self.cause
        return f"{text}\n  {self.hint}" if self.hint else text


class InputError(Exception):
    """The command cannot start. Nothing has been written, and the exit code is 2."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a target is blocked, is being waited for, or has failed."""

    reason: Reason
    message: str
    """One line that stands on its own, and starts with the object when there is one."""
    hint: str | None = None
    """The next step for the user."""
    object: ObjectRef | None = None
    evidence: tuple[str, ...] = ()
    """Lines of logs, events or Helm's output."""

    @property
    def what(self) -> str:
        """The message, without the object at its start."""
        return self.message.removeprefix(f"{self.object}: ")

    @property
    def disposition(self) -> Disposition:
        """What becomes of a change that fails in this way."""
        return self.reason.disposition

    @property
    def cut_off(self) -> bool:
        """Whether nothing more can be written to the target."""
        return self.reason in CUT_OFF


class FailureError(Exception):
    """Carries a failure up to the place that reports it for one target or cluster."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


@dataclass(frozen=True, slots=True)
class Postponed:
    """A warning that a check can be made only once the target's dependencies are there."""

    message: str


FailureOrWarning = Failure | Postponed | str | None


@dataclass(frozen=True, slots=True)
class FailureAndWarnings:
    """What checks have found: the first failure, which blocks, and all warnings."""

    blocker: Failure | None = None
    warnings: tuple[str, ...] = ()
    postponed: bool = False

    @classmethod
    def of(cls, found: Iterable[FailureOrWarning]) -> "FailureAndWarnings":
        """Keep the first Failure as the blocker, and each string or `Postponed` as a warning."""
        found = list(found)
        blocker = next((item for item in found if isinstance(item, Failure)), None)
        warnings = [item for item in found if isinstance(item, str)]
        postponed = [item.message for item in found if isinstance(item, Postponed)]
        return cls(blocker, (*warnings, *postponed), bool(postponed))

    def __add__(self, later: "FailureAndWarnings") -> "FailureAndWarnings":
        """Join two results, and keep the earlier blocker."""
        warnings = dict.fromkeys((*self.warnings, *later.warnings))
        postponed = self.postponed or later.postponed
        return FailureAndWarnings(self.blocker or later.blocker, tuple(warnings), postponed)


def raise_blocker(found: Iterable[FailureOrWarning]) -> None:
    """Raise the first failure as a FailureError, and ignore the warnings.

    This is for checks that are repeated, whose warnings have been shown already.
    """
    if blocker := FailureAndWarnings.of(found).blocker:
        raise FailureError(blocker)
