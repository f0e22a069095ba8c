"""What `doctor` finds."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class MissingRight:
    """Verbs on one resource that the user needs and does not have."""

    group: str
    resource: str
    verbs: tuple[str, ...]
    namespaces: tuple[str, ...] = ()
    """The namespaces in which the right is missing. Empty for a cluster-wide right."""


@dataclass(frozen=True, slots=True)
class CheckupResult:
    """The result of one of the checks that `doctor` makes."""

    cluster: str | None
    """None for a check of this machine."""
    topic: str
    level: Literal["ok", "warning", "failed"]
    """A warning means that rollouts work, but with a drawback, which `cost` describes."""
    message: str
    cost: str | None = None
    hint: str | None = None
    missing: tuple[MissingRight, ...] = ()
    evidence: tuple[str, ...] = ()
