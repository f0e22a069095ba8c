"""Finds the values of a Secret that a change would lose, or has copied from the live object."""

from collections.abc import Sequence

from fleetdeploy.model.objects import SECRETS, Json, Manifest, ObjectRef
from fleetdeploy.objects import managed_fields
from fleetdeploy.objects.conditions import section
from fleetdeploy.objects.fields import scalars
from fleetdeploy.ownership import dependents
from fleetdeploy.release.drift import is_ours, secret_data

# Certificates and registry logins open no volume, and charts often make certificates anew.
_OPEN_NO_DATA = {"ca.crt", "tls.crt", "tls.key", ".dockerconfigjson", ".dockercfg"}
_SECRET_NAMES = {("secretKeyRef", "name"), ("secretRef", "name"), ("secret", "secretName")}
_MADE_SECRET_NAMES = {("metadata", "name"), ("target", "name"), ("spec", "secretName")}


def lost_keys(secret: Manifest, live: Json, *, server_side: bool) -> list[str]:
    """Return the keys whose live values would be gone once a Secret has been taken over."""
    wanted = secret_data(secret)

    def is_written(key: str) -> bool:
        # A hook replaces the whole object, and an apply removes the keys that Helm had set.
        if key in wanted or secret.hook:
            return True
        owners = managed_fields.owners(live, ("data", key), {})
        return server_side and any(owner.exact and is_ours(owner) for owner in owners)

    return [
        key
        for key, value in section(live, "data").items()
        if value and value not in wanted.values() and key not in _OPEN_NO_DATA and is_written(key)
    ]


def repeats_an_edit(secret: Manifest, earlier: Sequence[Manifest], live: Json) -> bool:
    """Tell whether a Secret has a value that someone set on the live one, as `lookup` gives it."""
    present = section(live, "data")
    repeated = (key for key, value in secret_data(secret).items() if present.get(key) == value)
    return any(
        all(secret_data(old).get(key) != present.get(key) for old in earlier) for key in repeated
    )


def is_still_needed(ref: ObjectRef, objects: Sequence[Manifest]) -> bool:
    """Tell whether one of these workloads has a volume claim and reads this Secret.

    A custom resource that names the Secret, such as a SealedSecret, may be there to replace it.
    """
    if ref.group_kind != SECRETS.group_kind:
        return False
    is_read = False
    for manifest in (m for m in objects if m.ref.namespace == ref.namespace):
        fields = list(scalars(manifest.body))
        naming = {path[-2:] for path, value in fields if value == ref.name}
        if naming & _MADE_SECRET_NAMES and dependents.is_third_party(manifest.ref):
            return False
        if naming & _SECRET_NAMES:
            mounts_a_claim = any(path[-1] == "claimName" for path, _ in fields)
            is_read = is_read or mounts_a_claim or dependents.has_claims(manifest)
    return is_read
