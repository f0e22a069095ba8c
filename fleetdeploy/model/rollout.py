"""Waves, checks, windows and shards: how a change may spread. Durations are seconds."""

from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import Literal

CheckKind = Literal["command", "http", "prometheus"]
OnBlocked = Literal["stop", "skip"]


@dataclass(frozen=True, slots=True)
class CheckPlan:
    """A check as users see it.

    If a check's expressions resolve differently for some targets, each variant has a `CheckPlan`.
    """

    name: str
    kind: CheckKind
    description: str
    """What the check does, with secrets and environment variables shown as their expressions."""
    digest: str
    """A digest of its definition, without any secret."""
    targets: tuple[str, ...]
    """The targets that it judges. A target belongs to at most one variant of a check."""
    every: float | None = None
    script: str = ""
    """A digest of the scripts that its command names, if this machine has any."""

    @property
    def variant(self) -> str:
        """What tells it from the other checks of its name: the id of its first target."""
        return self.targets[0]

    @property
    def identity(self) -> str:
        """The key under which a target's history records that this check has passed."""
        return f"{self.digest}:{self.script}" if self.script else self.digest


@dataclass(frozen=True, slots=True)
class Bounds:
    """The range that a query's value must lie in, with both ends included."""

    min: float | None = None
    max: float | None = None

    def __str__(self) -> str:
        limits = (("at least", self.min), ("at most", self.max))
        return " and ".join(f"{words} {n:.15g}" for words, n in limits if n is not None)


@dataclass(frozen=True, slots=True)
class Endpoint:
    """The URL that a check requests, with its headers and its certificate authority."""

    url: str = field(repr=False)
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    ca_file: Path | None = None


@dataclass(frozen=True, slots=True)
class CommandCheck:
    """A check that runs a program, which must exit with 0."""

    words: tuple[str, ...]
    folder: Path


@dataclass(frozen=True, slots=True)
class HttpCheck:
    """A check that expects an HTTP status from a URL."""

    endpoint: Endpoint
    status: int = 200


@dataclass(frozen=True, slots=True)
class PrometheusCheck:
    """A check that expects the values of a query to lie within bounds."""

    endpoint: Endpoint
    query: str
    bounds: Bounds


CheckRequest = CommandCheck | HttpCheck | PrometheusCheck


@dataclass(frozen=True, slots=True)
class Check:
    """One check of a wave: how it is shown, and what it runs."""

    plan: CheckPlan
    timeout: float
    request: CheckRequest | None
    """None if its secrets were not resolved, as this command will not run it."""


class Result(StrEnum):
    """Whether a check has passed, has failed or could not tell."""

    PASS = "pass"
    FAIL = "fail"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class CheckReading:
    """What one run of a check has found."""

    result: Result
    message: str
    value: float | None = None
    """The exit status, the HTTP status, or the query's value that is nearest to failing."""
    evidence: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Amount:
    """A number or a percentage of targets. In a wave with a selector, only its matches count."""

    value: float
    percent: bool = False


@dataclass(frozen=True, slots=True)
class Wave:
    """A group of targets that change together, and what they must pass before the next."""

    name: str
    selector: str | None = None
    size: Amount | None = None
    soak: float = 0
    approve: bool = False
    checks: tuple[Check, ...] = ()
    """The checks for all of the wave's targets, including those that are not selected."""
    requires: str | None = None
    """The name of an earlier wave."""


@dataclass(frozen=True, slots=True)
class Rollout:
    """The inventory's settings for how fast, and in which waves, a change spreads."""

    parallel: int = 16
    per_cluster: int = 8
    grace: float = 60
    on_blocked: OnBlocked = "stop"
    max_failures: Amount = Amount(0)
    waves: tuple[Wave, ...] = ()
    shard_timeout: float = 600
    """How long a shard waits for another that gives no sign of life."""
    outage_timeout: float = 600
    """How long the targets in flight wait for a cluster that has stopped answering."""


@dataclass(frozen=True, slots=True)
class Window:
    """A recurring time in which a cluster takes changes."""

    cron: str
    duration: float
    timezone: str = "UTC"


@dataclass(frozen=True, slots=True)
class Freeze:
    """Days without changes. The first and the last are included, in the schedule's time zone."""

    first: date
    last: date
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Schedule:
    """When `schedule` starts runs, and the days on which nothing may change."""

    cron: str | None = None
    timezone: str = "UTC"
    freezes: tuple[Freeze, ...] = ()


@dataclass(frozen=True, slots=True)
class Shard:
    """One of several processes that share a rollout."""

    index: int
    """From 0, like the completion index of a Job."""
    count: int
