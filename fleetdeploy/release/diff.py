"""Writes masked diffs between revisions, and describes the drift of live objects."""

from collections.abc import Iterable, Iterator
from typing import Any

from fleetdeploy.helm.contents import claims_ref
from fleetdeploy.masking import secret_objects
from fleetdeploy.masking.events import Mask
from fleetdeploy.masking.masker import MASK
from fleetdeploy.model.objects import CRDS, SECRETS, Json, Manifest, ObjectRef
from fleetdeploy.model.plan import ObjectChange
from fleetdeploy.model.release import Contents, ReleaseId
from fleetdeploy.model.text import field_value, listed
from fleetdeploy.objects import helm_yaml
from fleetdeploy.objects.fields import dotted, nested
from fleetdeploy.release.crd_summary import version_changes, without_versions
from fleetdeploy.release.drift import UNFINISHED, Difference
from fleetdeploy.release.line_matching import shared_lines
from fleetdeploy.release.version_labels import relabelled

_Texts = tuple[str, str]
"""A diff, and its summary if it has one."""
_LONGEST_CRD_DIFF = 60


class Differ:
    """Makes masked diffs, and caches them, since most targets have the same change."""

    def __init__(self, mask: Mask) -> None:
        self.mask = mask
        # Targets share equal bodies, so a body's id is a key that costs nothing to compute. The
        # manifests are kept too, or Python could give their ids to other objects.
        self._known: dict[tuple[int, int], tuple[_Texts, Manifest | None, Manifest | None]] = {}

    def changes(self, old: Contents, new: Contents, release: ReleaseId) -> tuple[ObjectChange, ...]:
        """Return a change for each object that differs between two revisions."""
        before, after = (
            {m.ref: m for m in (*side.hooks, *side.objects, *side.shared)} for side in (old, new)
        )
        found = []
        for ref in sorted({*before, *after} - {claims_ref(release)}, key=lambda ref: ref.sort_key):
            was, will = before.get(ref), after.get(ref)
            if was and will and was.body == will.body:
                continue
            name = str(ref) if ref.namespace == release.namespace else ref.with_namespace
            role = " (hook)" if (will or before[ref]).hook else ""
            diff, summary = self._diff(was, will)
            change = ObjectChange(
                title=f"{name}{role}",
                change="add" if not was else "change" if will else "remove",
                diff=diff,
                summary=summary,
                relabels=relabelled(was, will),
            )
            found.append(change)
        return tuple(found)

    def _diff(self, was: Manifest | None, will: Manifest | None) -> _Texts:
        key = (id(was and was.body), id(will and will.body))
        if key not in self._known:
            old, new = (m.body if m else {} for m in (was, will))
            kinds = {m.ref.group_kind for m in (was, will) if m}
            secret = SECRETS.group_kind in kinds
            shown = (self._shown(old, None, secret), self._shown(new, old, secret))
            lines = _diff_lines(*shown)
            is_long = CRDS.group_kind in kinds and len(lines) > _LONGEST_CRD_DIFF
            summary = _crd_summary(*shown, len(lines)) if is_long else []
            self._known[key] = ("\n".join(lines), "\n".join(summary)), was, will
        return self._known[key][0]

    def _shown(self, body: Json, earlier: Json | None, secret: bool) -> Json:
        shown = {}
        for key in sorted(body):
            mask = _hide_all if secret and _holds_secret_data(key) else self.mask
            shown[key] = _masked(body[key], (earlier or {}).get(key), mask, self.mask)
        return shown


def drift_line(ref: ObjectRef, difference: Difference, mask: Mask) -> str:
    """Describe one drifted field in a line, with its secrets masked.

    The value of an added field is not shown, as an added environment variable may hold a password.
    """
    path = difference.path
    if path == UNFINISHED:
        return f"{ref}: an interrupted repair has not handed its fields back to Helm"
    if difference.is_added:
        writers = listed(sorted({owner.manager for owner in difference.owners}))
        return f"{ref}: {dotted(path)} was added by {writers}"
    if ref.group_kind == SECRETS.group_kind and _holds_secret_data(path[0]):
        return f"{ref}: {dotted(path)} differs"
    sides = difference.found, difference.expected
    found, expected = (_brief(_masked(side, None, mask, mask)) for side in sides)
    return f"{ref}: {dotted(path)} is {found}, the release has {expected}"


def repair_sides(differences: Iterable[Difference]) -> tuple[Json, Json]:
    """Return the drifted fields before and after a repair, as two objects for a `Differ`."""
    before, after = {}, {}
    for difference in differences:
        # The top-level key stays apart, because it tells the `Differ` what is a Secret's data.
        key = tuple(filter(None, (difference.path[0], dotted(difference.path[1:]))))
        if difference.found is not None:
            before[key] = "(added)" if difference.is_added else difference.found
        if not difference.is_added:
            after[key] = difference.expected
    return nested(before), nested(after)


def _diff_lines(old: Json, new: Json) -> list[str]:
    left, right = (helm_yaml.dump(body).splitlines() if body else [] for body in (old, new))
    return list(_changed_lines(left, right))


def _crd_summary(old: Json, new: Json, length: int) -> list[str]:
    return [
        f"# A summary of {length:,} lines. `--diff -o json` has them all.",
        *version_changes(old, new),
        *_diff_lines(without_versions(old), without_versions(new)),
    ]


def _changed_lines(left: list[str], right: list[str]) -> Iterator[str]:
    """Yield the removed and added lines, under the keys that lead to them.

    There are no lines of context, as those would make equal changes look different.
    """
    parents: list[str] = []
    start = new_start = 0
    for end, new_end in (*shared_lines(left, right), (len(left), len(right))):
        removed, added = left[start:end], right[new_start:new_end]
        if removed or added:
            yield from (f" {line}" for line in _enclosing((removed or added)[0], parents))
            yield from (f"-{line}" for line in removed)
            yield from (f"+{line}" for line in added)
            parents = []
        if end < len(left) and left[end].strip():
            parents = [*_enclosing(left[end], parents), left[end]]
        start, new_start = end + 1, new_end + 1


def _enclosing(line: str, earlier: list[str]) -> list[str]:
    """Pick the earlier lines of YAML that enclose this one."""

    def depth(text: str) -> tuple[int, bool]:
        return len(text) - len(text.lstrip()), text.lstrip().startswith("- ")

    return [parent for parent in earlier if depth(parent) < depth(line)]


def _holds_secret_data(field: str) -> bool:
    return field not in secret_objects.NOT_DATA


def _hide_all(_: str) -> str:
    return MASK


def _masked(value: Any, earlier: Any, mask: Mask, mask_key: Mask) -> Any:
    """Return a value with its secrets masked, and mark the changes that masking would hide.

    This runs before the value is dumped as YAML, which could fold a secret over several lines.
    """
    if isinstance(value, dict):
        before = earlier if isinstance(earlier, dict) else {}
        shown_items: Json = {}
        # `name` comes first, because a diff identifies a list's item by its first line.
        for key in sorted(value, key=lambda key: (key != "name", key)):
            name = mask_key(key)
            if name != key and before and key not in before:
                name = f"{name} (changed)"
            if name in shown_items:  # Two secret keys look the same once masked.
                name = f"{name} ({len(shown_items) + 1})"
            shown_items[name] = _masked(value[key], before.get(key), mask, mask_key)
        return shown_items
    if isinstance(value, list):
        olds = iter(earlier if isinstance(earlier, list) else [])
        return [_masked(item, next(olds, None), mask, mask_key) for item in value]
    if value is None or (shown := mask(str(value))) == str(value):
        return value
    hidden_change = earlier not in (None, value) and mask(str(earlier)) == shown
    return shown.replace(MASK, f"{MASK} (changed)") if hidden_change else shown


def _brief(value: Any) -> str:
    text = field_value(value)
    return text if len(text) <= 80 else text[:77] + "..."
