"""Digests a target's values and settings, to tell what has changed without giving a secret away.

Any value may be a secret, so values are digested only with a salted scrypt. One scrypt for each of
2,000 targets would take minutes, so targets are digested in groups. A target is in one group for
each octal digit of its position. If a single target has changed, it is the only target whose groups
all differ.

A setting cannot hold a secret, so each gets a quick digest. A patch can, so its body is digested
with the values, and only its kind and name count as a setting.

Every field of a target counts as a setting unless this module excludes it. A setting at its default
is left out, so adding a new setting leaves older plans valid.
"""

import hashlib
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import MISSING, fields, is_dataclass, replace
from typing import Any

from pydantic.alias_generators import to_camel

from fleetdeploy.model.digests import digest
from fleetdeploy.model.fleet import Inventory, Target
from fleetdeploy.model.objects import Json
from fleetdeploy.model.saved_plan import SavedInputs
from fleetdeploy.model.text import listed

_LENGTH = 16
_SCRIPTS = "checkScripts"

# These fields are not digested as settings. They identify the target or its chart, or serve only to
# work out other settings.
_NOT_SETTINGS = {
    "cluster",
    "namespace",
    "key",
    "release",
    "chart",
    "chartVersion",
    "labels",
    "topLevelValues",
    "ownRelease",
}


class Digester:
    """Digests the targets' inputs for a saved plan, and compares them with saved digests."""

    def __init__(
        self, values: Mapping[str, object], settings: Mapping[str, Json], salt: str
    ) -> None:
        """Take the values and the settings, both by target id."""
        self._values = {target: digest(given, 64) for target, given in values.items()}
        self._settings = settings
        self._salt = salt

    def digests(self) -> dict[str, SavedInputs]:
        """Return the digests to save, by target."""
        of_groups: dict[str, list[str]] = defaultdict(list)
        for group in _groups(list(self._values)):
            found = self._values_digest(group)
            for target in group:
                of_groups[target].append(found)
        return {t: SavedInputs(self._setting_digests(t), tuple(of_groups[t])) for t in self._values}

    def changes(self, saved: Mapping[str, SavedInputs]) -> list[tuple[str, str]]:
        """Return each target whose inputs differ from the saved ones, with what has changed."""
        found = []
        for target, certain in self._changed_values(saved).items():
            patched = "patches" in saved[target].settings or "patches" in self._settings[target]
            what = "`values` or `patches`" if patched else "`values`"
            doubt = "" if certain else ", here or in another target"
            found.append((target, f"{what} changed, or a secret in them{doubt}"))
        for target in saved.keys() & self._settings.keys():
            old, new = saved[target].settings, self._setting_digests(target)
            changed = {name for name in {*old, *new} if old.get(name) != new.get(name)}
            if names := sorted(f"`{name}`" for name in changed - {_SCRIPTS}):
                found.append((target, f"{listed(names, 20)} changed"))
            # Compare the checks' scripts only if the saved plan has a digest of them.
            if _SCRIPTS in changed and _SCRIPTS in old and "checks" not in changed:
                found.append((target, "the script of a check changed"))
        return found

    def _changed_values(self, saved: Mapping[str, SavedInputs]) -> dict[str, bool]:
        """Return each target whose values may differ, and whether they certainly do.

        A target that has gone makes the plan stale anyway, so its groups are skipped.
        """
        groups: dict[tuple[int, str], set[str]] = defaultdict(set)
        for target, inputs in saved.items():
            for key in enumerate(inputs.values):
                groups[key].add(target)
        same: set[str] = set()
        differing = []
        for (_, saved_digest), group in sorted(groups.items()):
            if group <= same or not group <= self._values.keys():
                continue
            if self._values_digest(group) == saved_digest:
                same |= group
            else:
                differing.append(group)
        suspects = [group - same for group in differing]
        certain = {target for group in suspects if len(group) == 1 for target in group}
        return {target: target in certain for group in suspects for target in group}

    def _setting_digests(self, target: str) -> dict[str, str]:
        parts = self._settings[target]
        return {name: digest([self._salt, part], _LENGTH) for name, part in parts.items()}

    def _values_digest(self, group: Iterable[str]) -> str:
        values = {target: self._values[target] for target in group}
        return slow_digest(values, self._salt, cost=2**15)


def slow_digest(data: object, salt: str, *, cost: int) -> str:
    """Digest data so slowly that a password in it cannot be found by guessing."""
    whole, salt_bytes = digest(data, 64).encode(), salt.encode(errors="replace")
    return hashlib.scrypt(whole, salt=salt_bytes, n=cost, r=8, p=1, maxmem=2**26, dklen=16).hex()


def _groups(targets: Sequence[str]) -> list[list[str]]:
    """Group the targets by each octal digit of their position.

    That makes at most 8 groups for 8 targets, 32 for 4,096, and 42 for the largest inventory.
    """
    width, groups = len(f"{len(targets) - 1:o}"), defaultdict(list)
    for position, target in enumerate(targets):
        for place, digit in enumerate(reversed(f"{position:0{width}o}")):
            groups[place, digit].append(target)
    return [groups[key] for key in sorted(groups)]


def private_inputs(target: Target, values: Json) -> object:
    """Return the inputs of a target that may hold secrets."""
    return [values, [patch.body for patch in target.patches]] if target.patches else values


def settings_by_target(inventory: Inventory, ids: Container[str]) -> dict[str, Json]:
    """Return the settings of these targets, without their values."""
    common = _of_inventory(inventory)
    found = {t.id: common | _of_target(t) for t in inventory.targets if t.id in ids}
    for check in (check for wave in inventory.rollout.waves for check in wave.checks):
        definition = [check.plan.name, check.plan.digest, check.plan.every, check.timeout]
        for target in found.keys() & check.plan.targets:
            found[target].setdefault("checks", []).append(definition)
            if check.plan.script:
                found[target].setdefault(_SCRIPTS, []).append(check.plan.script)
    return found


def _of_inventory(inventory: Inventory) -> Json:
    """Return the inventory's own settings that a saved plan fixes.

    Windows, freezes, webhooks and logins are left out, so a run uses their current values.
    """
    waves = tuple(replace(wave, checks=()) for wave in inventory.rollout.waves)
    rollout = _plain(replace(inventory.rollout, waves=waves))
    found = {"waves": rollout.pop("waves", None), "rollout": rollout}
    return {"stateNamespace": inventory.state_namespace} | {k: v for k, v in found.items() if v}


def _of_target(target: Target) -> Json:
    helm = replace(target.helm, binary=None, post_renderer=target.helm.portable_post_renderer)
    found = _plain(replace(target, helm=helm, values=(), patches=(), common_texts={}))
    if target.patches:
        found["patches"] = [[patch.kind, patch.name] for patch in target.patches]
    return {k: v for k, v in found.items() if k not in _NOT_SETTINGS}


def _plain(value: Any) -> Any:
    """Turn a value into JSON, leaving out each dataclass field that is at its default."""
    if is_dataclass(value):
        found = {}
        for field in fields(value):
            default = field.default if field.default_factory is MISSING else field.default_factory()
            given = getattr(value, field.name)
            if given != default:
                found[to_camel(field.name)] = _plain(given)
        return found
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    return value
