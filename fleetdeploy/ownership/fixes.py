"""Proposes fixes for a conflict. None is offered until a render has proven it."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from fleetdeploy.helm.chart_tree import find_template
from fleetdeploy.inventory.parse.names import RELEASE
from fleetdeploy.model.fleet import Chart, Target, ValuesLayer
from fleetdeploy.model.objects import Json, Manifest
from fleetdeploy.model.text import counted, listed
from fleetdeploy.objects import helm_yaml
from fleetdeploy.objects.fields import Path, dotted, leaves, nested
from fleetdeploy.ownership import deletions, sharing
from fleetdeploy.release import values

NAMESPACE = "${{ namespace }}"


@dataclass(frozen=True, slots=True)
class Candidate:
    """An unproven fix: a change to the inventory's top level, or to one entry under `releases`."""

    action: str
    release: str | None = None
    settings: tuple[tuple[Path, str | bool], ...] = ()
    key: str | None = None

    @property
    def summary(self) -> str:
        """What the fix does, and to which release of a stack."""
        return f"{self.action}, in {self.key}" if self.key else self.action

    @property
    def patch(self) -> Json:
        """The lines to add to the inventory, as data."""
        values = {"values": nested(dict(self.settings))}
        return patch_for({self.key: {"release": self.release} if self.release else values})

    def applied_to(self, target: Target) -> Target | None:
        """Return the target with the fix pasted in, or None if that would be invalid."""
        if target.key != self.key:
            return target
        if self.release:
            name = self.release.replace(NAMESPACE, target.namespace)
            if target.own_release:
                return target
            return replace(target, release=name) if len(name) <= RELEASE.longest else None
        filled = {
            path: value.replace(NAMESPACE, target.namespace) if isinstance(value, str) else value
            for path, value in self.settings
        }
        layer = ValuesLayer("fix", helm_yaml.dump(nested(filled)).encode())
        top = target.top_level_values
        return replace(target, values=(*target.values[:top], layer, *target.values[top:]))


@dataclass(frozen=True, slots=True)
class Harm:
    """What a fix costs."""

    gone: tuple[str, ...]
    """The objects that are no longer rendered."""
    stranded: tuple[str, ...]
    """The ServiceAccounts that stay but lose a binding, so their pods start without rights."""


def patch_for(changes: Mapping[str | None, Json]) -> Json:
    """Return the inventory patch that makes these changes.

    `changes` is indexed by release key, which is None in an inventory with a single chart.
    """
    return changes[None] if None in changes else {"releases": dict(changes)}


def renamings(release: str, chart: Chart, key: str | None = None) -> list[Candidate]:
    """Return the fixes that put the namespace into the release's name, or its objects' names."""
    name = f"{release}-{NAMESPACE}"
    candidates = [Candidate("Name the release per namespace", release=name, key=key)]
    if any(b"fullnameOverride" in text for text in chart.files.values()):
        action, setting = "Name the chart's objects per namespace", (("fullnameOverride",), name)
        candidates.append(Candidate(action, settings=(setting,), key=key))
    return candidates


def switching(switches: Sequence[tuple[Path, bool]], key: str | None = None) -> Candidate:
    """Return the fix that sets these boolean values."""
    words = " and ".join(f"{dotted(path)} to {str(on).lower()}" for path, on in switches)
    return Candidate(f"Set {words}", settings=tuple(switches), key=key)


def own_settings(target: Target) -> frozenset[tuple[Path, object]]:
    """Return the target's own settings that could overrule a fix at the top level."""
    own = helm_yaml.merged_values(
        layer.content for layer in target.values[target.top_level_values :]
    )
    found: set[tuple[Path, object]] = {(("release",), True)} if target.own_release else set()
    for path, value in leaves(own):
        if isinstance(value, bool | None) or path == ("fullnameOverride",):
            found.add((path, str(value)))
    return frozenset(found)


def harm(before: Collection[Manifest], after: Collection[Manifest]) -> Harm:
    """Return what a fix costs, from the objects rendered without it and with it."""
    gone = deletions.leaving(before, after)
    accounts = {(m.ref.namespace, m.ref.name) for m in after if m.ref.kind == "ServiceAccount"}
    unbound = {
        (subject.get("namespace") or binding.ref.namespace, subject.get("name"))
        for binding in gone
        if sharing.merged_field(binding.body) == "subjects"
        for subject in binding.body.get("subjects") or ()
        if subject.get("kind") == "ServiceAccount"
    }
    stranded = sorted(f"ServiceAccount/{name}" for _, name in accounts & unbound)
    return Harm(tuple(str(m.ref) for m in gone), tuple(stranded))


def notes(candidate: Candidate, harm: Harm, installed: Sequence[str]) -> tuple[str, ...]:
    """Say what a fix leaves behind, replaces or turns off. `installed` names installed targets."""
    if candidate.release:
        left = f"leaves {counted(len(installed), 'installed release')} behind under the old "
        left += f"name, with any volumes: {listed(installed, 3)}. See `uninstall --orphans`."
        return (left,) if installed else ()
    if not all(isinstance(value, bool) for _, value in candidate.settings):
        return (f"replaces {listed(harm.gone, 3)} where installed",) if installed else ()
    rights = f"takes rights from {listed(harm.stranded, 3)}: grant them in another way"
    return (f"turns off {listed(harm.gone, 8)}", *([rights] if harm.stranded else []))


def switches(
    chart: Chart, given: Json, template: str
) -> tuple[list[tuple[Path, bool]], list[tuple[Path, bool]]]:
    """Return the chart's boolean values, each flipped, as candidates for turning an object off.

    The first list has the values that the template names, and the second has the others. Both start
    with the value that is likeliest to work.
    """
    effective = dict(leaves(values.defaults(chart))) | dict(leaves(given))
    subchart, content = find_template(chart, template)
    text = content.decode(errors="replace")
    path_in_chart = template.partition("/")[2]
    words = set(re.findall(r"[a-z]+", f"{path_in_chart} {text}".lower()))

    def is_named(path: Path) -> bool:
        inside = path[len(subchart) :] if path[: len(subchart)] == subchart else path
        if subchart and inside == ("enabled",):
            return True
        return bool(re.search(rf"\.Values\.{re.escape('.'.join(inside))}\b", text))

    def likeliest_first(switch: tuple[Path, bool]) -> tuple[bool, bool, int, Path]:
        path, turns_on = switch
        related = sum(key.lower() in words for key in path[:-1])
        sounds_like_a_switch = re.search("enable|create|install", path[-1], re.I)
        return turns_on, not sounds_like_a_switch, -related, path

    flips = [(path, not value) for path, value in effective.items() if isinstance(value, bool)]
    if subchart and (*subchart, "enabled") not in effective:
        flips.append(((*subchart, "enabled"), False))
    flips.sort(key=likeliest_first)
    return [f for f in flips if is_named(f[0])], [f for f in flips if not is_named(f[0])]
