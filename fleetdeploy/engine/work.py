"""What the engine knows, and has decided, about one target."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field

import structlog

from fleetdeploy.concurrency.tasks import for_each
from fleetdeploy.engine.cluster.context import ClusterContext
from fleetdeploy.engine.health.monitor import Verdict
from fleetdeploy.helm.commands import Inputs
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.objects import Json, Manifest
from fleetdeploy.model.plan import Action, ObjectChange, TargetPlan
from fleetdeploy.model.record import Record
from fleetdeploy.model.release import Contents, History, ReleaseId, Stored
from fleetdeploy.rules.health.aggregate import Subject
from fleetdeploy.rules.ownership.conflicts import Claimant
from fleetdeploy.rules.release.error_classes import of_bug

log = structlog.get_logger()

_AT_ONCE = 32


@dataclass(frozen=True, slots=True)
class Wanted:
    """What the inventory asks for."""

    inputs: Inputs
    values: Json = field(repr=False)
    fingerprint: str


@dataclass(eq=False, slots=True)
class Work:
    id: str
    target: Target
    site: ClusterContext
    release: ReleaseId

    history: History = ()
    current: Stored | None = None
    """The revision in service."""
    strays: list[Manifest] = field(default_factory=list)
    """What other, failed revisions may have left beside it."""
    verdict: Verdict | None = None
    """Its health, if it is up to date."""
    seen_at: float = 0

    action: Action = Action.NONE
    why: str = ""
    blocked: Failure | None = None
    warnings: list[str] = field(default_factory=list)
    contents: Contents = field(default_factory=Contents)
    """What the release will hold."""
    chart_version: str | None = None
    changes: tuple[ObjectChange, ...] = ()
    stale_claimants: set[ReleaseId] = field(default_factory=set)

    @property
    def record(self) -> Record:
        return self.site.records.of(self.release)

    @property
    def revision(self) -> int | None:
        return self.history[-1].number if self.history else None

    @property
    def held(self) -> Contents:
        """What the release holds today."""
        return self.current.contents if self.current else Contents()

    @property
    def server_side(self) -> bool:
        """Helm 4 goes on applying a release in the way that it was applied last."""
        keeps_method = self.current is not None and self.action is not Action.INSTALL
        was = bool(self.current and self.current.server_side)
        return self.site.helm.applies_server_side and (was or not keeps_method)

    def block(self, failure: Failure | None) -> None:
        """The first cause found is the one reported."""
        self.blocked = self.blocked or failure

    def subject(self, contents: Contents) -> Subject:
        objects = (*contents.objects, *contents.shared)
        release = self.release
        return Subject(release.namespace, release.name, objects, contents.hooks, self.target.health)

    def claimant(self) -> Claimant:
        had = {m.ref for m in every(self.held)}
        return Claimant(self.id, self.release, self.chart_version or "", self.contents, had)

    def plan(self, wave: str | None) -> TargetPlan:
        return TargetPlan(
            self.id,
            self.target.cluster,
            self.release.namespace,
            self.release.name,
            self.action,
            self.why,
            self.revision,
            self.current.chart_version if self.current else None,
            self.chart_version,
            wave,
            self.blocked,
            tuple(dict.fromkeys(self.warnings)),
            self.changes,
        )


def every(contents: Contents) -> tuple[Manifest, ...]:
    return (*contents.objects, *contents.shared, *contents.hooks, *contents.crds)


def by_site(works: Iterable[Work]) -> list[list[Work]]:
    groups: dict[str, list[Work]] = {}
    for work in works:
        groups.setdefault(work.site.name, []).append(work)
    return list(groups.values())


async def each(
    works: Iterable[Work], step: Callable[[Work], Awaitable[None]], at_once: int = _AT_ONCE
) -> None:
    """A planning step for each target that is not blocked. What goes wrong blocks only that."""

    async def isolated(work: Work) -> None:
        await together([work], lambda _: step(work))

    await for_each([work for work in works if not work.blocked], isolated, at_once)


async def together(works: list[Work], step: Callable[[list[Work]], Awaitable[None]]) -> None:
    """One step for several targets. What goes wrong blocks them all."""
    try:
        if works:
            await step(works)
        return
    except FailureError as error:
        failure = error.failure
    except Exception as error:
        log.exception("internal error", target=works[0].id)
        failure = of_bug(error)
    for work in works:
        work.block(failure)
