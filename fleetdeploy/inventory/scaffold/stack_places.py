"""The clusters and namespaces of a stack: their labels, and the selectors that choose them."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from fleetdeploy.inventory.parse import names
from fleetdeploy.inventory.scaffold.stack_keys import Key
from fleetdeploy.inventory.scaffold.stack_release import Notes, StackRelease
from fleetdeploy.inventory.schema.layer_spec import BUILT_IN_LABELS

Place = tuple[str, ...]
"""A context, alone or with a namespace."""

# A longer list is harder to keep than a label on each place.
_MOST_NAMED = 3


def place_of(key: Key, release: StackRelease) -> Place:
    return release.address[: 1 if key.per_cluster else 2]


class Places:
    def __init__(self, keys: Sequence[Key], cluster_names: Mapping[str, str], notes: Notes) -> None:
        self._cluster_names = cluster_names
        self.labels: dict[Place, dict[str, str]] = {}
        """Of every place, each cluster before its namespaces."""
        held: dict[Place, list[StackRelease]] = defaultdict(list)
        for key in keys:
            for release in key.releases:
                for place in dict.fromkeys([(release.context,), place_of(key, release)]):
                    held[place].append(release)
        for place, releases in held.items():
            inherited = self.labels.get(place[:-1], {})
            self.labels[place] = {
                name: value
                for name, value in releases[0].labels.items()
                if name not in inherited and _can_label(name, value)
                if all(each.labels.get(name) == value for each in releases)
            }
        for key in keys:
            for release in key.releases:
                kept = {*self.labels[release.context,], *self.labels[place_of(key, release)]}
                for name in sorted(release.labels.keys() - kept):
                    instead = "labels belong to places here, and --release selects by key"
                    notes.remark(key.name, f"the label {name} is not carried over: {instead}")

    def selector(self, key: Key) -> str | None:
        """Takes exactly the key's places. Where names will not do, it gives them a label."""
        chosen = {place_of(key, each) for each in key.releases}
        left = {place for place in self.labels if len(place) == (1 if key.per_cluster else 2)}
        terms = []
        for index, label in enumerate(BUILT_IN_LABELS[: 1 if key.per_cluster else 2]):
            wanted = {place[index] for place in chosen}
            if unwanted := {place[index] for place in left} - wanted:
                spell = str if index else self._cluster_names.__getitem__
                terms.append(_term(label, [*map(spell, wanted)], [*map(spell, unwanted)]))
                left = {place for place in left if place[index] in wanted}
        if left == chosen and all(terms):
            return ",".join(terms) or None
        label = f"release/{key.name}"
        for place in chosen:
            self.labels[place][label] = "true"
        return label


def _term(label: str, wanted: Collection[str], unwanted: Collection[str]) -> str:
    """Empty if it would be too long."""
    for values, one, several in ((wanted, "=", "in"), (unwanted, "!=", "notin")):
        if len(values) == 1:
            return f"{label}{one}{min(values)}"
        if len(values) <= _MOST_NAMED:
            return f"{label} {several} ({','.join(sorted(values))})"
    return ""


def _can_label(name: str, value: str) -> bool:
    free = name not in BUILT_IN_LABELS and not name.startswith("release/")
    return free and names.LABEL_KEY.allows(name) and names.LABEL_VALUE.allows(value)
