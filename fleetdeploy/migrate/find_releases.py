"""Finds releases by their names, on clusters that no inventory lists yet."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from fleetdeploy.helm.workdir import Workdir
from fleetdeploy.inventory.parse.globs import WILDCARD
from fleetdeploy.kube.cluster_info import ClusterInfo, connected
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.migrate.existing import Release
from fleetdeploy.model.errors import FailureError, InputError, Problem
from fleetdeploy.model.fleet import DEFAULT_DRIVER, Cluster, HelmOptions
from fleetdeploy.model.release import History, ReleaseId
from fleetdeploy.model.text import listed
from fleetdeploy.release import labels, revisions
from fleetdeploy.release.storage import HelmStorage
from fleetdeploy.system.tasks import for_each

_AT_ONCE = 16


@dataclass(slots=True)
class FoundReleases:
    """What a search of the clusters has found, and what it has missed."""

    releases: list[Release] = field(default_factory=list)
    """All have the same driver, and also the same chart if a single name was asked for."""
    gaps: list[Problem] = field(default_factory=list)
    """Places that could not be searched, and releases that were left out."""
    remarks: list[str] = field(default_factory=list)


def only_name(patterns: Sequence[str]) -> str | None:
    """Return the one name that the patterns match, or None if they can match several."""
    if len(patterns) == 1 and not WILDCARD.search(patterns[0]):
        return patterns[0]
    return None


async def search(
    clusters: Sequence[Cluster],
    patterns: Sequence[str],
    namespaces: Sequence[str],
    on_secret: Callable[[Iterable[str]], None],
) -> FoundReleases:
    """Search clusters for releases, in the `namespaces` or else in all.

    A cluster that fails becomes a gap, and the search goes on.
    """
    searches = [_Search(cluster, patterns, namespaces) for cluster in clusters]
    with Workdir() as workdir:
        await for_each(searches, lambda cluster: cluster.run(workdir.path, on_secret), _AT_ONCE)

    result = FoundReleases()
    found: list[Release] = []
    seen_through: dict[str, str] = {}
    for cluster in searches:
        result.gaps += sorted(cluster.gaps, key=str)
        result.remarks += sorted(cluster.remarks)
        # Two contexts can lead to one cluster, whose releases must be listed only once.
        same_cluster = set()
        in_order = sorted(cluster.found.items(), key=lambda pair: pair[1].namespace)
        for uid, release in in_order:
            first = seen_through.setdefault(uid, cluster.context)
            if first == cluster.context:
                found.append(release)
            else:
                same_cluster.add(first)
        if same_cluster:
            same = listed(sorted(same_cluster))
            result.remarks.append(f"{cluster.context} shows the same releases as {same}")
    found.sort(key=lambda release: release.name)
    _keep_the_usual(found, result, one_chart=bool(only_name(patterns)))
    return result


def _keep_the_usual(found: Sequence[Release], result: FoundReleases, *, one_chart: bool) -> None:
    """Add the releases with the most common driver and chart to the result, and note the rest."""

    def kind(release: Release) -> str:
        chart = f"the chart {release.chart_name}" if one_chart else "its records"
        return f"{chart} under the {release.driver} driver"

    hint = "Write another inventory for it, with --context and --namespace."
    kinds = Counter(map(kind, found))
    usual = max(kinds, key=kinds.__getitem__, default=None)
    for release in found:
        if kind(release) == usual:
            result.releases.append(release)
        else:
            subject = f"{release.context}/{release.namespace}" if one_chart else release
            cause = f"{subject} is left out: it has {kind(release)}, and not {usual}"
            result.gaps.append(Problem(cause, hint))


class _Search:
    """The search of one cluster."""

    def __init__(
        self, cluster: Cluster, patterns: Sequence[str], namespaces: Sequence[str]
    ) -> None:
        self.context = cluster.name
        self.found: dict[str, Release] = {}
        """The releases by the uid of Helm's record, which is the same through any context."""
        self.gaps: list[Problem] = []
        self.remarks: list[str] = []
        self._cluster = cluster
        self._patterns = patterns
        self._name = only_name(patterns)
        self._places: Sequence[str | None] = namespaces or [None]

    async def run(self, folder: Path, on_secret: Callable[[Iterable[str]], None]) -> None:
        """Look in each of the namespaces, and note a failure as a gap."""
        try:
            async with connected(self._cluster, folder, on_secret) as info:
                await for_each(self._places, lambda place: self._look_in(info, place))
        except InputError as error:
            for problem in error.problems:
                self._note_gap(self.context, problem.cause, problem.hint)
        except FailureError as error:
            self._note_gap(self.context, error.failure.message, error.failure.hint)

    async def _look_in(self, info: ClusterInfo, namespace: str | None) -> None:
        refused, found_any = False, False
        for options in (HelmOptions(), HelmOptions(driver="configmap")):
            storage = HelmStorage(info.kube, options, lambda: info.served)
            try:
                histories = await storage.named(self._name, namespace)
            except ApiError as error:
                if error.status != 403:
                    raise
                refused |= options.driver == DEFAULT_DRIVER
                continue
            wanted = [release for release in histories if self._matches(release.name)]
            found_any |= bool(wanted)
            read = partial(self._read, storage, options.driver, histories)
            await for_each(wanted, read, _AT_ONCE)
        # Whoever keeps releases in ConfigMaps may well lack the right to list Secrets.
        if refused and not found_any:
            place = f"{self.context}/{namespace}" if namespace else self.context
            hint = "Ask for that right." if namespace else "Name your namespaces with --namespace."
            where = "there" if namespace else "across the cluster"
            self._note_gap(place, f"you may not list Secrets {where}", hint)

    def _matches(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self._patterns)

    async def _read(
        self,
        storage: HelmStorage,
        driver: str,
        histories: Mapping[ReleaseId, History],
        release: ReleaseId,
    ) -> None:
        """Add a release as its serving revision describes it, if it has one."""
        serving, last = revisions.in_service(histories[release]), histories[release][-1]
        if not serving:
            return
        place = f"{self.context}/{release.namespace if self._name else release}"
        try:
            stored = await storage.read(release, serving.number)
        except FailureError as error:
            self._note_gap(place, error.failure.message, error.failure.hint)
            return
        self.found[serving.uid] = Release(
            context=self.context,
            namespace=release.namespace,
            name=release.name,
            chart_name=stored.chart_name,
            chart_version=stored.chart_version,
            values=stored.values,
            driver=driver,
            revision=serving.number,
            inventory=last.labels.get(labels.INVENTORY),
        )
        if last.status != "deployed":
            self.remarks.append(
                f"{place}: revision {last.number} is {last.status}, so `plan` will show work "
                f"there. The values are those of revision {serving.number}"
            )

    def _note_gap(self, place: str, cause: str, hint: str | None) -> None:
        self.gaps.append(Problem(f"{place} is left out: {cause}", hint))
