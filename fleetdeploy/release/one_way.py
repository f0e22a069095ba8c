"""Finds the fields that a rollback cannot restore, so that it can restore all the others."""

from collections.abc import Iterable, Iterator, Mapping

from fleetdeploy.kube import failures
from fleetdeploy.model.objects import VOLUME_CLAIMS, Json, Manifest, ObjectRef
from fleetdeploy.model.status import Status
from fleetdeploy.objects import managed_fields, merge
from fleetdeploy.objects.conditions import section
from fleetdeploy.objects.fields import Path, nested, value_at
from fleetdeploy.objects.shapes import PLAIN
from fleetdeploy.release.drift import REPLICAS, is_ours, secret_data

SCHEMAS = (("spec", "versions"), ("spec", "conversion"))
"""The fields of a CRD that stay or go back together."""
FROZEN = ("immutable",)
"""The field that makes the data of a ConfigMap or a Secret unchangeable."""
ORDINALS = (REPLICAS, ("spec", "ordinals"))
"""The fields of a StatefulSet that say which pods, and so which claims, it has."""

# The server refuses a change to any of these fields, but its error names only `spec`.
_FIXED_IN_A_STATEFUL_SET = ("volumeClaimTemplates", "serviceName", "podManagementPolicy")
# These fields are the change that is being undone, so a rollback never keeps them.
_NEVER_KEPT = ("spec.template", "metadata")


def volume_claims(manifests: Iterable[Manifest]) -> list[Manifest]:
    """Return those of these objects that are volume claims."""
    return [m for m in manifests if m.ref.group_kind == VOLUME_CLAIMS.group_kind]


def claims_as_they_are(
    goal: Iterable[Manifest], later: Iterable[Manifest], live: Mapping[ObjectRef, Json]
) -> dict[ObjectRef, Json]:
    """Return those of the goal's PersistentVolumeClaims that must keep their live specs.

    A claim can neither shrink nor change its volume. The fields that `later` revisions have set
    are included, because the rollback would otherwise try to remove them.
    """
    later, rewritten = volume_claims(later), {}
    for claim in (m for m in volume_claims(goal) if m.ref in live):
        versions = (m.body for m in (claim, *later) if m.ref == claim.ref)
        keys = (key for body in versions for key in section(body, "spec"))
        live_spec = section(live[claim.ref], "spec")
        spec = {key: live_spec[key] for key in keys if key in live_spec}
        if spec != section(claim.body, "spec"):
            rewritten[claim.ref] = {**claim.body, "spec": spec}
    return rewritten


def keys_of_others(goal: Manifest, later: Iterable[Manifest], live: Json) -> list[str]:
    """Return the keys of a Secret that a rollback would change, though Helm did not write them.

    Such a value, as of a password that was rotated by hand, may be in use and have no other copy.
    """
    wanted, live_data = secret_data(goal), section(live, "data")
    rendered = {key for m in (goal, *later) for key in secret_data(m)}

    def is_of_others(key: str) -> bool:
        owners = managed_fields.owners(live, ("data", key), {})
        return any(owner.exact and not is_ours(owner) for owner in owners)

    changed = (key for key in rendered & live_data.keys() if live_data[key] != wanted.get(key))
    return sorted(filter(is_of_others, changed))


def added_keys(goal: Manifest, later: Iterable[Manifest], live: Json) -> list[str]:
    """Return the keys of a live Secret that later revisions have added."""
    added = {key for m in later for key in secret_data(m)} - secret_data(goal).keys()
    return sorted(added & section(live, "data").keys())


def refused_fields(manifest: Manifest, refusal: Status) -> list[Path]:
    """Return the fields that cannot be changed, according to the server's refusal of an object."""
    if refusal.reason != "Invalid" or refusal.by_admission:
        return []
    if manifest.is_crd:
        return list(SCHEMAS)
    return list(_immutable_fields(manifest, refusal))


def with_live_fields(body: Json, live: Json, paths: Iterable[Path]) -> Json:
    """Return the object with these fields as the live one has them."""
    values = {path: value_at(live, path) for path in paths}
    emptied = merge.strategic(body, nested(dict.fromkeys(values)), PLAIN)
    return merge.strategic(emptied, nested(values), PLAIN)


def _immutable_fields(manifest: Manifest, refusal: Status) -> Iterator[Path]:
    for field in failures.immutable_fields(refusal):
        if field == "spec" and manifest.ref.kind == "StatefulSet":
            yield from (("spec", name) for name in _FIXED_IN_A_STATEFUL_SET)
        elif field not in ("", "spec") and not field.startswith(_NEVER_KEPT):
            yield tuple(field.partition("[")[0].split("."))
