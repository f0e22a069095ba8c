"""Merges what several releases want of one object, and records their claims in an annotation."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from fleetdeploy.model import digests
from fleetdeploy.model.objects import Json, Manifest
from fleetdeploy.model.release import ReleaseId
from fleetdeploy.objects.fields import differing, dotted
from fleetdeploy.objects.manifests import group_kind, metadata
from fleetdeploy.release import labels

CLAIMANTS = "fleetdeploy.io/claimants"
_FORMAT = 1
RBAC = "rbac.authorization.k8s.io"

# These labels and annotations name one release or its chart, so a shared object must not have them.
_PER_RELEASE = re.compile(
    r"app\.kubernetes\.io/(instance|version|managed-by)|(meta\.)?helm\.sh/.*|release|chart|heritage"
)


@dataclass(frozen=True, slots=True)
class Share:
    """What one release asks of the object."""

    chart_version: str
    content: str
    """A digest of the part on which all claimants must agree."""
    items: tuple[Json, ...] = ()
    """The part that is merged: a binding's subjects, or a role's rules."""
    chart_name: str = ""
    """Empty if an older version of fleetdeploy wrote the annotation."""

    def is_from_same_chart(self, other: "Share") -> bool:
        """Tell whether both shares have the same chart and version. A missing name matches any."""
        names = {self.chart_name, other.chart_name} - {""}
        return self.chart_version == other.chart_version and len(names) < 2


@dataclass(frozen=True, slots=True)
class Sharer:
    """A release, with the shared object as its chart renders it."""

    release: ReleaseId
    chart_version: str
    manifest: Manifest
    chart_name: str = ""

    @property
    def share(self) -> Share:
        """What is stored of this release's claim."""
        body = self.manifest.body
        field = merged_field(body)
        items = (body.get(field) or ()) if field else ()
        if field == "subjects":
            items = [_subject(item, self.manifest.ref.namespace) for item in items]
        digest = digests.digest(content(body), 16)
        return Share(self.chart_version, digest, tuple(items), self.chart_name)


Shares = Mapping[ReleaseId, Share]


def is_shared(live: Json) -> bool:
    """Tell whether a live object has the annotation that lists its claimants."""
    return CLAIMANTS in metadata(live, "annotations")


def shares_of(live: Json) -> dict[ReleaseId, Share]:
    """Return each release's share of a live object.

    Raises ValueError if the annotation is damaged, or was written by a newer fleetdeploy.
    """
    if not is_shared(live):
        return {}
    try:
        stored = json.loads(metadata(live, "annotations")[CLAIMANTS])
        if stored["formatVersion"] != _FORMAT:
            raise ValueError(f"format {stored['formatVersion']} needs a newer fleetdeploy")
        return {
            ReleaseId(*name.split("/")): Share(
                entry["chart"],
                entry["content"],
                tuple(stored["items"][i] for i in entry["items"]),
                entry.get("chartName", ""),
            )
            for name, entry in stored["claimants"].items()
        }
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError("it is damaged") from error


def sharers_of(live: Json) -> set[ReleaseId]:
    """Return the releases that share a live object, or none if its annotation is unreadable."""
    try:
        return set(shares_of(live))
    except ValueError:
        return set()


def shared_object(body: Json, shares: Shares) -> Json:
    """Return the object with all claimants' subjects or rules, and the annotation of claims."""
    items = merged_items(shares)
    place = {digests.digest(item): index for index, item in enumerate(items)}
    record = {
        "formatVersion": _FORMAT,
        "items": items,
        "claimants": {
            str(release): {
                "chart": share.chart_version,
                **({"chartName": share.chart_name} if share.chart_name else {}),
                "content": share.content,
                "items": [place[digests.digest(item)] for item in share.items],
            }
            for release, share in shares.items()
        },
    }
    meta = {
        "name": body["metadata"]["name"],
        "labels": {**_without_per_release(body, "labels"), labels.MANAGED_BY: "fleetdeploy"},
        "annotations": {
            **_without_per_release(body, "annotations"),
            CLAIMANTS: json.dumps(record, sort_keys=True, separators=(",", ":")),
        },
    }
    field = merged_field(body)
    return {**body, "metadata": meta, **({field: items} if field else {})}


def merged_items(shares: Shares) -> list[Json]:
    """Return the subjects or rules of all shares, each once and in a stable order."""
    ordered = chain.from_iterable(shares[release].items for release in sorted(shares, key=str))
    return list({digests.digest(item): item for item in ordered}.values())


def merged_field(body: Json) -> str | None:
    """Name the field that claimants merge: a binding's `subjects`, or a role's `rules`."""
    group, kind = group_kind(body)
    if group != RBAC or body.get("aggregationRule"):
        return None
    return "subjects" if kind.endswith("Binding") else "rules"


def content(body: Json) -> Json:
    """Return the part of an object on which all claimants must agree."""
    left_out = ("apiVersion", "metadata", "status", merged_field(body))
    return {key: value for key, value in body.items() if key not in left_out}


def disagreements(sharers: Sequence[Sharer], *, merging: bool = True) -> list[str]:
    """Return the fields on which the sharers disagree.

    With `merging`, subjects may differ, and so may the rules of different charts or versions.
    """
    found: set[str] = set()
    first_of_chart: dict[tuple[str, str], Sharer] = {}
    sharers = sorted(sharers, key=lambda sharer: str(sharer.release))
    first = sharers[0]
    for sharer in sharers:
        body = sharer.manifest.body
        found.update(map(dotted, differing(content(first.manifest.body), content(body))))
        found.update(_metadata_differences(first, sharer))
        field = merged_field(body)
        # Different charts or versions may need different rules, but releases of the same chart
        # version must agree.
        chart = sharer.chart_name, sharer.chart_version
        peer = first_of_chart.setdefault(chart, sharer) if merging else first
        if field == "rules" or (field and not merging):
            theirs = peer.manifest.body.get(field)
            found.update(map(dotted, differing(theirs, body.get(field), (field,))))
    return sorted(found)


def describe(body: Json, shares: Shares) -> list[str]:
    """Describe a shared object for the plan: its subjects, or the rules that only some want."""
    items = merged_items(shares)
    if merged_field(body) == "subjects":
        return [f"subject {subject.get('kind')} {_subject_name(subject)}" for subject in items]
    details = []
    several_charts = len({share.chart_name for share in shares.values()} - {""}) > 1
    for rule in items:
        asking = [share for share in shares.values() if rule in share.items]
        if len(asking) < len(shares):
            charts = {(s.chart_name if several_charts else "", s.chart_version) for s in asking}
            names = ", ".join(sorted(" ".join(chart).strip() for chart in charts))
            what = ", ".join(rule.get("resources") or rule.get("nonResourceURLs") or ())
            verbs = ", ".join(rule.get("verbs") or ())
            details.append(f"rule '{verbs} on {what}' is only for chart {names}")
    return details


def _subject_name(subject: Json) -> str:
    return "/".join(filter(None, (subject.get("namespace"), subject.get("name"))))


def _metadata_differences(left: Sharer, right: Sharer) -> Iterable[str]:
    for field in ("labels", "annotations"):
        ours = _without_per_release(left.manifest.body, field)
        theirs = _without_per_release(right.manifest.body, field)
        for key in ours.keys() | theirs.keys():
            one, other = ours.get(key), theirs.get(key)
            if one != other and _without_own_names(one, left) != _without_own_names(other, right):
                yield f"metadata.{field}.{key}"


def _without_own_names(value: object, sharer: Sharer) -> str:
    """Return a value without the names of the sharer's release, namespace and chart."""
    names = (sharer.release.name, sharer.release.namespace, sharer.chart_version, sharer.chart_name)
    return re.sub("|".join(map(re.escape, sorted(names, key=len, reverse=True))), "", str(value))


def _without_per_release(body: Json, field: str) -> Json:
    return {k: v for k, v in metadata(body, field).items() if not _PER_RELEASE.fullmatch(k)}


def _subject(subject: Json, binding_namespace: str | None) -> Json:
    if subject.get("kind") == "ServiceAccount" and binding_namespace:
        return {"namespace": binding_namespace, **subject}
    return subject
