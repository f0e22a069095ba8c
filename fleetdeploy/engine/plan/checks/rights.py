"""Finds the rights that a target's change needs, and that we lack."""

from collections.abc import Collection, Iterator

from fleetdeploy.engine.cluster.access_review import AccessReview
from fleetdeploy.engine.plan.assessment import Assessment
from fleetdeploy.kube.bulk import Found
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.objects import NAMESPACES, Manifest, ObjectRef, Resource
from fleetdeploy.model.plan import Action
from fleetdeploy.model.reasons import Reason
from fleetdeploy.rules.ownership import prune
from fleetdeploy.rules.text import listed


async def missing(
    access: AccessReview, assessment: Assessment, found: Found, absent_namespaces: Collection[str]
) -> Failure | None:
    needs = (*_for_the_release(assessment, absent_namespaces), *_for_objects(assessment, found))
    lacking = [
        f"{verb} {resource.plural}" + (f" in {ref.namespace}" if ref.namespace else "")
        for verb, resource, ref in needs
        if not await access.may(verb, resource, ref)
    ]
    if not lacking:
        return None
    message = f"you may not {listed(list(dict.fromkeys(lacking)), 4)}"
    return Failure(Reason.FORBIDDEN, message, "Ask for these rights, or use another user.")


def _for_the_release(
    assessment: Assessment, absent_namespaces: Collection[str]
) -> Iterator[tuple[str, Resource, ObjectRef]]:
    home, storage = assessment.release.namespace, assessment.cluster.releases.resource
    if home in absent_namespaces:
        yield "create", NAMESPACES, NAMESPACES.ref(home)
    for verb in ("delete" if assessment.action is Action.UNINSTALL else "create", "update"):
        yield verb, storage, storage.ref("", home)


def _for_objects(assessment: Assessment, found: Found) -> Iterator[tuple[str, Resource, ObjectRef]]:
    live, hidden = found.objects, found.forbidden
    new_crds = (m for m in assessment.contents.crds if not (m.ref in live or m.ref in hidden))
    deleted = (m for m in assessment.pruned if m.ref in live and _is_deleted(assessment, m, found))
    needs: list[tuple[Manifest, tuple[str, ...]]] = [
        *((m, ("delete",)) for m in deleted),
        *((m, ("create",)) for m in new_crds),
    ]
    for manifest in assessment.applied:
        if manifest.hook:
            needs.append((manifest, ("create", "delete")))
        elif manifest.ref in live:
            needs.append((manifest, ("get", "patch")))
        else:
            needs.append((manifest, ("get", "create")))
        # Server-side apply is a patch, also where it creates.
        if assessment.server_side:
            needs.append((manifest, ("patch",)))
    for manifest, verbs in needs:
        if resource := assessment.cluster.resource(manifest):
            yield from ((verb, resource, manifest.ref) for verb in verbs)


def _is_deleted(assessment: Assessment, manifest: Manifest, found: Found) -> bool:
    spared = prune.is_precious(manifest) and not prune.holds_data(manifest)
    return not (spared or prune.is_theirs(found.objects[manifest.ref], assessment.release))
