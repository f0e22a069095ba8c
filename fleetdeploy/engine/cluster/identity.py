"""Tells which of an inventory's clusters are the same one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress

from fleetdeploy.concurrency.tasks import for_each
from fleetdeploy.engine.cluster.info import ClusterInfo
from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.objects import NAMESPACES

_MOST_COMPARED = 8

_Seen = dict[str, str | None]
"""The uid of each namespace that could be read, or None where it does not exist."""


async def settle(infos: Mapping[str, ClusterInfo], targets: Iterable[Target]) -> None:
    """For those whose user may not read kube-system, and so knows only the address.

    One address means one cluster, unless a namespace shows that a gateway leads to several.
    """
    by_address: dict[str, dict[str, ClusterInfo]] = defaultdict(dict)
    for name, info in sorted(infos.items()):
        if info.identity:
            by_address[info.address][name] = info
    namespaces: dict[str, list[str]] = defaultdict(list)
    for target in targets:
        namespaces[target.cluster].append(target.namespace)

    async def settle_address(group: dict[str, ClusterInfo]) -> None:
        if len(group) > 1 and any(info.identity == info.address for info in group.values()):
            await _settle(group, namespaces)

    await for_each(by_address.values(), settle_address)


async def _settle(group: Mapping[str, ClusterInfo], namespaces: Mapping[str, list[str]]) -> None:
    listers = Counter(namespace for name in group for namespace in namespaces[name])
    # Those that several list are the likeliest to be readable under each name.
    compared = [namespace for namespace, _ in listers.most_common(_MOST_COMPARED)]
    seen: dict[str, _Seen] = {name: {} for name in group}

    async def look(name: str) -> None:
        for namespace in compared:
            with suppress(FailureError):
                found = await group[name].kube.get(NAMESPACES, namespace, metadata_only=True)
                seen[name][namespace] = found["metadata"]["uid"] if found else None

    await for_each((name for name, info in group.items() if not info.failure), look)
    settled = [name for name, info in group.items() if info.identity != info.address]
    for name in [each for each in group if each not in settled]:
        alike = [other for other in settled if not _differ(seen[name], seen[other])]
        twin = max(alike, key=lambda other: len(seen[name].keys() & seen[other]), default=None)
        group[name].identity = group[twin].identity if twin else f"{group[name].address}/{name}"
        settled.append(name)


def _differ(one: _Seen, other: _Seen) -> bool:
    return any(one[namespace] != other[namespace] for namespace in one.keys() & other.keys())
