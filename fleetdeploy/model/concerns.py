"""What a check has to say about one target."""

from collections.abc import Iterable
from dataclasses import dataclass

from fleetdeploy.model.errors import Failure


@dataclass(frozen=True, slots=True)
class Concerns:
    blocker: Failure | None = None
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, found: Iterable[Failure | str | None]) -> "Concerns":
        """A failure blocks, and a text warns."""
        found = list(found)
        blocker = next((each for each in found if isinstance(each, Failure)), None)
        return cls(blocker, tuple(each for each in found if isinstance(each, str)))

    def __add__(self, later: "Concerns") -> "Concerns":
        """The first blocker found is the one reported."""
        warnings = dict.fromkeys((*self.warnings, *later.warnings))
        return Concerns(self.blocker or later.blocker, tuple(warnings))
