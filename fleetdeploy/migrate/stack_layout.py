"""Decides which releases share a key in a stack, where each key goes, and what it needs."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from fleetdeploy.inventory.parse import names
from fleetdeploy.migrate.draft_values import NAMESPACE
from fleetdeploy.migrate.existing import Address, Notes, Place, Release
from fleetdeploy.model import graph

# The most names that a selector lists. Beyond that, a label on each place is easier to maintain.
_MOST_NAMED = 3
# In the pattern of a release's name, this stands for a word of its namespace.
_TENANT = "*"
# The start of the labels that we add to the places of a key, for its selector.
_KEY_LABEL = "release/"


@dataclass(slots=True)
class Key:
    """One entry under `releases`, with the releases that it stands for."""

    name: str
    release: str | None
    """The releases' name, perhaps with the namespace as an expression. None if each has its own."""
    releases: list[Release] = field(default_factory=list)
    per_cluster: bool = False
    needs: list[str] = field(default_factory=list)

    @property
    def namespaces(self) -> set[str]:
        """The namespaces that its releases are in."""
        return {release.namespace for release in self.releases}

    def place_of(self, release: Release) -> Place:
        """Return the cluster or the namespace in which this key would serve a release."""
        return (release.context,) if self.per_cluster else release.place


def keys_of(releases: Sequence[Release], notes: Notes) -> list[Key]:
    """Group releases into keys. A need that the keys cannot express is added to the notes."""
    needed_elsewhere = {
        need for release in releases for need in release.needs if need[1] != release.namespace
    }
    keys = _grouped(releases, needed_elsewhere)
    tenants = {name for key in keys if len(key.namespaces) > 1 for name in key.namespaces}
    if not tenants:
        tenants = {release.namespace for release in releases if release.for_tenant}
    for key in keys:
        serves_others = any(release.address in needed_elsewhere for release in key.releases)
        outside_tenants = not key.namespaces & tenants
        key.per_cluster = len(key.namespaces) == 1 and (outside_tenants or serves_others)
    _add_needs({key.name: key for key in keys}, notes)
    return keys


def _grouped(releases: Sequence[Release], needed_elsewhere: Collection[Address]) -> list[Key]:
    """Group releases into keys by their names.

    Names that differ only by tenant share a key if the chart is the same: `db-acme` in acme and
    `db-globex` in globex both become `db`.
    """
    alike: dict[tuple[str, str], list[Release]] = defaultdict(list)
    for release in releases:
        alike[_pattern_and_chart(release)].append(release)
    taken = {release.name for release in releases}
    shared: dict[Address, Key] = {}
    for (pattern, _), group in alike.items():
        rest = "-".join(word for word in pattern.split("-") if word not in (NAMESPACE, _TENANT))
        choices = (rest, group[0].chart_name)
        free = [name for name in choices if name not in taken and names.RELEASE.allows(name)]
        if free and _are_tenants(group, pattern, needed_elsewhere):
            taken.add(free[0])
            key = Key(free[0], None if _TENANT in pattern else pattern)
            shared |= {release.address: key for release in group}
    keys: dict[str, Key] = {}
    for release in releases:
        key = shared.get(release.address) or Key(release.name, release.name)
        keys.setdefault(key.name, key).releases.append(release)
    return list(keys.values())


def _are_tenants(
    group: Sequence[Release], pattern: str, needed_elsewhere: Collection[Address]
) -> bool:
    """Tell whether releases whose names follow one pattern are the tenants of one application."""
    # A key can have only one release in each namespace.
    if len({release.place for release in group}) < len(group):
        return False
    # A release that other namespaces need is an add-on, and not a tenant's. So two ingress
    # controllers that are named after their namespaces keep separate keys.
    is_needed = any(release.address in needed_elsewhere for release in group)
    if is_needed and (pattern == NAMESPACE or _TENANT in pattern):
        return False
    known_tenant = NAMESPACE in pattern and any(release.for_tenant for release in group)
    return known_tenant or len({release.name for release in group}) > 1


def _pattern_and_chart(release: Release) -> tuple[str, str]:
    """Return the pattern of a release's name, and its chart.

    `db-acme` gives `db-${{ namespace }}` in the namespace acme, and `db-*` in acme-prod.
    """
    pattern = f"-{release.name}-".replace(f"-{release.namespace}-", f"-{NAMESPACE}-")[1:-1]
    if NAMESPACE not in pattern:
        shared = release.namespace.split("-")
        words = [_TENANT if word in shared else word for word in pattern.split("-")]
        if set(words) != {_TENANT}:
            pattern = re.sub(r"\*(-\*)+", _TENANT, "-".join(words))
    return pattern, release.chart["name"]


def _add_needs(keys: Mapping[str, Key], notes: Notes) -> None:
    """Give each key the `needs` of its releases."""
    key_at = {release.address: key for key in keys.values() for release in key.releases}
    for key in keys.values():
        dependents: dict[str, list[Release]] = defaultdict(list)
        for release in key.releases:
            for need in release.needs:
                context, namespace, _ = need
                other = key_at.get(need)
                if not other:
                    reason = "it is not in the inventory"
                elif context != release.context:
                    reason = "it is on another cluster"
                elif namespace != release.namespace and not other.per_cluster:
                    reason = "it is another tenant's"
                else:
                    dependents[other.name].append(release)
                    continue
                notes.gap(release, f"the need for {'/'.join(need)} is not carried over: {reason}")
        for name, needing in dependents.items():
            if why := _why_cannot_need(key, keys[name], keys):
                for release in needing:
                    notes.gap(release, f"the need for {name} is not carried over: {why}")
                continue
            key.needs.append(name)
            if len({release.address for release in needing}) < len(key.releases):
                notes.remark(key.name, f"it now needs {name} wherever it goes")


def _why_cannot_need(key: Key, other: Key, keys: Mapping[str, Key]) -> str | None:
    """Say why one key cannot need another. A key has the same `needs` wherever it goes."""
    if not set(map(other.place_of, key.releases)) <= set(map(other.place_of, other.releases)):
        return f"{key.name} also goes where {other.name} does not"
    needs = {name: node.needs for name, node in keys.items()}
    if key.name in (other.name, *graph.before(needs, other.name)):
        return "it would close a cycle"
    return None


class Places:
    """The clusters and namespaces of a stack, with their labels."""

    def __init__(self, keys: Sequence[Key], cluster_names: Mapping[str, str], notes: Notes) -> None:
        self._cluster_names = cluster_names
        self.labels: dict[Place, dict[str, str]] = {}
        """The labels of every place. Each cluster comes before its namespaces."""
        held: dict[Place, list[Release]] = defaultdict(list)
        for key in keys:
            for release in key.releases:
                for place in dict.fromkeys([(release.context,), key.place_of(release)]):
                    held[place].append(release)
        for place, releases in held.items():
            inherited = self.labels.get(place[:-1], {})
            self.labels[place] = {
                name: value
                for name, value in releases[0].labels.items()
                if name not in inherited and _can_label(name, value)
                if all(release.labels.get(name) == value for release in releases)
            }
        instead = "labels belong to clusters and namespaces here, and --release selects by key"
        for key in keys:
            for release in key.releases:
                kept = {*self.labels[(release.context,)], *self.labels[key.place_of(release)]}
                for name in sorted(release.labels.keys() - kept):
                    notes.remark(key.name, f"the label {name} is not carried over: {instead}")

    def selector(self, key: Key) -> str | None:
        """Return a selector that matches exactly the places of a key.

        If cluster and namespace names cannot express that briefly, the places are given a new
        label.
        """
        chosen = set(map(key.place_of, key.releases))
        depth = 1 if key.per_cluster else 2
        matched = {place for place in self.labels if len(place) == depth}
        terms = []
        for index, label in enumerate(names.BUILT_IN_LABELS[:depth]):
            wanted = {place[index] for place in chosen}
            unwanted = {place[index] for place in matched} - wanted
            if unwanted:
                terms.append(self._term(label, wanted, unwanted))
                matched = {place for place in matched if place[index] in wanted}
        if matched == chosen and all(terms):
            return ",".join(terms) or None
        label = _KEY_LABEL + key.name
        for place in chosen:
            self.labels[place][label] = "true"
        return label

    def _term(self, label: str, wanted: Collection[str], unwanted: Collection[str]) -> str:
        """Return one term of a selector, or nothing if it would be too long."""
        for values, one, several in ((wanted, "=", "in"), (unwanted, "!=", "notin")):
            if label == "cluster":
                values = [self._cluster_names[context] for context in values]
            if len(values) == 1:
                return f"{label}{one}{min(values)}"
            if len(values) <= _MOST_NAMED:
                return f"{label} {several} ({','.join(sorted(values))})"
        return ""


def _can_label(name: str, value: str) -> bool:
    free = name not in names.BUILT_IN_LABELS and not name.startswith(_KEY_LABEL)
    return free and names.LABEL_KEY.allows(name) and names.LABEL_VALUE.allows(value)
