"""Finds the releases of one name on clusters that no inventory lists yet."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fleetdeploy.concurrency.tasks import for_each
from fleetdeploy.engine.cluster.helm_storage import HelmStorage
from fleetdeploy.engine.cluster.info import ClusterInfo, connected
from fleetdeploy.helm.workdir import Workdir
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.errors import FailureError, InputError, Problem
from fleetdeploy.model.fleet import Cluster, HelmOptions
from fleetdeploy.model.installation import Installation
from fleetdeploy.model.release import History, ReleaseId
from fleetdeploy.rules.release import labels, release_state
from fleetdeploy.rules.text import listed

_USUAL_DRIVER = "secret"
_AT_ONCE = 16


@dataclass(slots=True)
class Findings:
    installations: list[Installation] = field(default_factory=list)
    """Of one chart, under one driver, as an inventory has only one of each."""
    gaps: list[Problem] = field(default_factory=list)
    """Places that could not be searched, and releases that were left out."""
    remarks: list[str] = field(default_factory=list)


async def search(
    clusters: Sequence[Cluster],
    release: str,
    namespaces: Sequence[str],
    on_secret: Callable[[Iterable[str]], None],
) -> Findings:
    """With no `namespaces`, in all. A cluster's trouble is a gap, and ends nothing."""
    searches = [_Search(cluster, release, namespaces) for cluster in clusters]
    with Workdir() as workdir:
        await for_each(searches, lambda each: each.run(workdir.path, on_secret), _AT_ONCE)

    findings = Findings()
    seen_through: dict[str, str] = {}
    for each in searches:
        findings.gaps += each.gaps
        findings.remarks += sorted(each.remarks)
        twins = set()
        for uid, installation in sorted(each.found.items(), key=lambda pair: pair[1].namespace):
            if (first := seen_through.setdefault(uid, each.context)) == each.context:
                findings.installations.append(installation)
            else:
                twins.add(first)
        if twins:
            same = listed(sorted(twins))
            findings.remarks.append(f"{each.context} shows the same releases as {same}")
    _keep_the_usual(findings)
    return findings


def _keep_the_usual(findings: Findings) -> None:
    def kind(installation: Installation) -> str:
        return f"the chart {installation.chart_name} under the {installation.driver} driver"

    found = findings.installations
    for usual, _ in Counter(map(kind, found)).most_common(1):
        findings.installations = [each for each in found if kind(each) == usual]
        hint = "Write another inventory for it, with --context and --namespace."
        findings.gaps += (
            Problem(f"{each} is left out: it has {kind(each)}, and not {usual}", hint)
            for each in found
            if kind(each) != usual
        )


class _Search:
    def __init__(self, cluster: Cluster, release: str, namespaces: Sequence[str]) -> None:
        self.context = cluster.name
        self.found: dict[str, Installation] = {}
        """By the uid of the record, which is the same through any context."""
        self.gaps: list[Problem] = []
        self.remarks: list[str] = []
        self._cluster = cluster
        self._release = release
        self._places: Sequence[str | None] = namespaces or [None]

    async def run(self, folder: Path, on_secret: Callable[[Iterable[str]], None]) -> None:
        try:
            async with connected(self._cluster, folder, on_secret) as info:
                await for_each(self._places, lambda place: self._look_in(info, place))
        except InputError as error:
            for problem in error.problems:
                self._missed(self.context, problem.cause, problem.hint)
        except FailureError as error:
            self._missed(self.context, error.failure.message, error.failure.hint)

    async def _look_in(self, info: ClusterInfo, namespace: str | None) -> None:
        refused, answered = False, False
        for options in (HelmOptions(), HelmOptions(driver="configmap")):
            driver = options.driver
            releases = HelmStorage(info.kube, options, lambda: info.served)
            try:
                histories = await releases.named(self._release, namespace)
            except ApiError as error:
                if error.status != 403:
                    raise
                refused |= driver == _USUAL_DRIVER
            else:
                answered |= bool(histories)
                await self._read_all(releases, driver, histories)
        if refused and not answered:
            place = f"{self.context}/{namespace}" if namespace else self.context
            hint = "Ask for that right." if namespace else "Name your namespaces with --namespace."
            where = "there" if namespace else "across the cluster"
            self._missed(place, f"you may not list Secrets {where}", hint)

    async def _read_all(
        self, releases: HelmStorage, driver: str, histories: dict[ReleaseId, History]
    ) -> None:
        async def read(release: ReleaseId) -> None:
            history, place = histories[release], f"{self.context}/{release.namespace}"
            if not (serving := release_state.in_service(history)):
                return
            try:
                stored = await releases.read(release, serving.number)
            except FailureError as error:
                self._missed(place, error.failure.message, error.failure.hint)
                return
            self.found[serving.uid] = Installation(
                self.context,
                release.namespace,
                driver,
                serving.number,
                stored.chart_name,
                stored.chart_version,
                stored.values,
                history[-1].labels.get(labels.INVENTORY),
            )
            if (last := history[-1]).status != "deployed":
                self.remarks.append(
                    f"{place}: revision {last.number} is {last.status}, so `plan` will show work "
                    f"there. The values are those of revision {serving.number}"
                )

        await for_each(histories, read, _AT_ONCE)

    def _missed(self, place: str, cause: str, hint: str | None) -> None:
        self.gaps.append(Problem(f"{place} is left out: {cause}", hint))
