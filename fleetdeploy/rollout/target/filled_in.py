"""Keeps a rollback from losing data that was added to a Secret or a ConfigMap after install.

A chart often creates such an object empty, or only once, and an application or a person fills it
in. No revision then holds its real content.
"""

from collections.abc import Mapping

from fleetdeploy.kube.bulk import Found
from fleetdeploy.model.objects import CONFIG_MAPS, SECRETS, Json, ObjectRef
from fleetdeploy.model.release import Contents
from fleetdeploy.objects.conditions import section
from fleetdeploy.ownership import deletions, passwords
from fleetdeploy.release.steps import Operation, Verb
from fleetdeploy.rollout.target.context import Context

_KINDS = {kind.group_kind: kind for kind in (SECRETS, CONFIG_MAPS)}


async def read_dropped(context: Context, upgrade: Operation) -> dict[ObjectRef, Json]:
    """Read the Secrets and ConfigMaps that an upgrade is about to delete."""
    dropped = (m for m in upgrade.manifests(Verb.DELETE) if m.ref.group_kind in _KINDS)
    return (await context.cluster.read(dropped, metadata_only=False)).objects


async def put_back(context: Context, dropped: Mapping[ObjectRef, Json], restored: Contents) -> None:
    """Restore the data of the Secrets and ConfigMaps that a rollback has had to recreate."""
    kube = context.cluster.kube
    recreated = (m for m in restored.objects if m.ref in dropped)
    found = await context.cluster.read(recreated, metadata_only=False)
    for ref, live in found.objects.items():
        before = dropped[ref]
        if live["metadata"]["uid"] == before["metadata"]["uid"] or live.get("immutable"):
            continue
        # The token of a ServiceAccount is made anew by its controller.
        if live.get("type") == "kubernetes.io/service-account-token":
            continue
        lost = {field: _missing(before, live, field) for field in ("data", "binaryData")}
        if patch := {field: data for field, data in lost.items() if data}:
            await kube.patch(_KINDS[ref.group_kind], ref.name, ref.namespace, patch)


async def edited_hooks(context: Context, upgrade: Operation) -> list[ObjectRef]:
    """Return the hook Secrets in which an upgrade carries on a value that someone else has set.

    The hook is made anew, so its field managers will no longer show whose value that is.
    """
    hooks = (m for m in upgrade.named_hooks if m.ref.group_kind == SECRETS.group_kind)
    secrets = [m for m in hooks if upgrade.before.get(m.ref)]
    live = (await context.cluster.read(secrets, metadata_only=False)).objects
    return [
        m.ref
        for m in secrets
        if passwords.repeats_an_edit(m, upgrade.before[m.ref], live.get(m.ref, {}))
    ]


def kept_secrets(rollback: Operation, last: Contents, found: Found) -> list[ObjectRef]:
    """Return the Secrets that a rollback must not overwrite.

    The undone revision dropped them from the chart, but their `keep` policy left them in place.
    """
    return [
        m.ref
        for m in deletions.leaving(rollback.manifests(Verb.APPLY), (*last.objects, *last.hooks))
        if m.ref.group_kind == SECRETS.group_kind
        if deletions.is_kept(found.objects.get(m.ref, {}))
    ]


def _missing(before: Json, live: Json, field: str) -> Json:
    present = section(live, field)
    return {
        key: value
        for key, value in section(before, field).items()
        if value and not present.get(key)
    }
