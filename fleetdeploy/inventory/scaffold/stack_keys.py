"""Groups releases under the keys of a stack, and finds each key's `per` and `needs`."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from fleetdeploy.inventory.parse import names
from fleetdeploy.inventory.scaffold.draft_values import NAMESPACE
from fleetdeploy.inventory.scaffold.stack_release import Notes, StackRelease


@dataclass(slots=True)
class Key:
    name: str
    release: str
    """The releases' name, which may hold the namespace as an expression."""
    releases: list[StackRelease]
    per_cluster: bool = False
    needs: list[str] = field(default_factory=list)

    @property
    def namespaces(self) -> set[str]:
        return {each.namespace for each in self.releases}


def keys_of(releases: Sequence[StackRelease], notes: Notes) -> list[Key]:
    keys = _grouped(releases)
    tenants = {name for key in keys if len(key.namespaces) > 1 for name in key.namespaces}
    needed_elsewhere = {
        need for each in releases for need in each.needs if need[1] != each.namespace
    }
    for key in keys:
        serves_others = any(each.address in needed_elsewhere for each in key.releases)
        stands_apart = not key.namespaces & tenants
        key.per_cluster = len(key.namespaces) == 1 and (stands_apart or serves_others)
    _link({key.name: key for key in keys}, notes)
    return keys


def _grouped(releases: Sequence[StackRelease]) -> list[Key]:
    """`db-acme` in acme and `db-globex` in globex are both `db`."""
    alike: dict[str, set[str]] = defaultdict(set)
    for each in releases:
        alike[_pattern(each)].add(each.name)
    taken = {each.name for each in releases}
    keys: dict[str, Key] = {}
    for each in releases:
        pattern = _pattern(each)
        if pattern not in keys and len(alike[pattern]) > 1:
            rest = "-".join(filter(None, pattern.replace(NAMESPACE, "").split("-")))
            name = rest or each.installation.chart_name
            if name not in taken and names.RELEASE.allows(name):
                taken.add(name)
                keys[pattern] = Key(name, pattern, [])
        key = keys.get(pattern) or keys.setdefault(each.name, Key(each.name, each.name, []))
        key.releases.append(each)
    return list(keys.values())


def _pattern(release: StackRelease) -> str:
    return re.sub(rf"(?<![^-]){re.escape(release.namespace)}(?![^-])", NAMESPACE, release.name)


def _link(keys: Mapping[str, Key], notes: Notes) -> None:
    key_at = {each.address: key for key in keys.values() for each in key.releases}
    for key in keys.values():
        askers: dict[str, list[StackRelease]] = defaultdict(list)
        for release in key.releases:
            for need in release.needs:
                if not (other := key_at.get(need)):
                    reason = "it is not in the inventory"
                elif need[0] != release.context:
                    reason = "it is on another cluster"
                elif need[1] != release.namespace and not other.per_cluster:
                    reason = "it is another tenant's"
                else:
                    askers[other.name].append(release)
                    continue
                notes.gap(release, f"the need for {'/'.join(need)} is not carried over: {reason}")
        for name, asking in askers.items():
            if obstacle := _obstacle(key, keys[name], keys):
                for release in asking:
                    notes.gap(release, f"the need for {name} is not carried over: {obstacle}")
                continue
            key.needs.append(name)
            if len({each.address for each in asking}) < len(key.releases):
                notes.remark(key.name, f"it now needs {name} everywhere, and not only in places")


def _obstacle(key: Key, other: Key, keys: Mapping[str, Key]) -> str | None:
    """A key has the same `needs` in all its places."""

    def reach(release: StackRelease) -> tuple[str, ...]:
        return release.address[: 1 if other.per_cluster else 2]

    if not set(map(reach, key.releases)) <= set(map(reach, other.releases)):
        return f"{key.name} also goes where {other.name} does not"
    graph = {name: each.needs for name, each in keys.items()}
    try:
        TopologicalSorter(graph | {key.name: [*key.needs, other.name]}).prepare()
    except CycleError:
        return "it would close a cycle"
    return None
