"""Finds, before any write, what would make a target's steps fail on one cluster."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from fleetdeploy.fleet.fleet import Fleet
from fleetdeploy.kube.access import AccessReview
from fleetdeploy.kube.bulk import Found
from fleetdeploy.model.desired import Deployed
from fleetdeploy.model.errors import Failure, FailureError, FailureOrWarning
from fleetdeploy.model.objects import NAMESPACES, Manifest, ObjectRef, Resource
from fleetdeploy.model.plan import Action
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.text import listed
from fleetdeploy.ownership import deletions
from fleetdeploy.plan import assessment, held_objects
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.decisions.standing import NO_TESTS
from fleetdeploy.plan.preflight import prerequisites
from fleetdeploy.plan.preflight.deletions import DeletionChecks
from fleetdeploy.plan.preflight.dry_run import DryRuns
from fleetdeploy.plan.preflight.refusals import generated_name_refusals
from fleetdeploy.release.namespaces import Unusable
from fleetdeploy.release.steps import Verb


async def missing_rights(
    access: AccessReview, assessment: Assessment, found: Found, absent_namespaces: Collection[str]
) -> Failure | None:
    """Return a failure that names the rights which a target's steps need and the user lacks."""
    needs = (
        *_rights_for_release(assessment, absent_namespaces),
        *_rights_for_objects(assessment, found),
    )
    lacking = [
        f"{verb} {resource.plural}" + (f" in {ref.namespace}" if ref.namespace else "")
        for verb, resource, ref in needs
        if not await access.may(verb, resource, ref)
    ]
    if not lacking:
        return None
    message = f"you may not {listed(list(dict.fromkeys(lacking)), 4)}"
    return Failure(Reason.FORBIDDEN, message, "Ask for these rights, or use another user.")


def _rights_for_release(
    assessment: Assessment, absent_namespaces: Collection[str]
) -> Iterator[tuple[str, Resource, ObjectRef]]:
    home, storage = assessment.release.namespace, assessment.cluster.releases.resource
    if home in absent_namespaces:
        yield "create", NAMESPACES, NAMESPACES.ref(home)
    for verb in ("delete" if assessment.action is Action.UNINSTALL else "create", "update"):
        yield verb, storage, storage.ref("", home)


def _rights_for_objects(
    assessment: Assessment, found: Found
) -> Iterator[tuple[str, Resource, ObjectRef]]:
    live, hidden = found.objects, found.forbidden
    new_crds = (m for m in assessment.contents.crds if not (m.ref in live or m.ref in hidden))
    deleted = (
        m for m in assessment.pruned if m.ref in live and _may_be_deleted(assessment, m, found)
    )
    needs: list[tuple[Manifest, tuple[str, ...]]] = [
        *((m, ("delete",)) for m in deleted),
        *((m, ("create",)) for m in new_crds),
    ]
    hooks = assessment.with_tests.manifests(Verb.RUN_HOOKS)
    for manifest in assessment.applied:
        if manifest.hook and manifest in hooks:
            needs.append((manifest, ("create", "delete")))
        elif manifest.ref in live:
            needs.append((manifest, ("get", "patch")))
        else:
            needs.append((manifest, ("get", "create")))
        # Server-side apply needs the right to patch, even to create an object.
        if assessment.with_tests.server_side:
            needs.append((manifest, ("patch",)))
    for manifest, verbs in needs:
        if resource := assessment.cluster.resource(manifest):
            yield from ((verb, resource, manifest.ref) for verb in verbs)


def _may_be_deleted(assessment: Assessment, manifest: Manifest, found: Found) -> bool:
    """Tell whether the writer may delete a pruned object. Consent can allow that for data."""
    spared = deletions.is_precious(manifest) and not deletions.holds_data(manifest)
    return not (spared or deletions.is_theirs(found.objects[manifest.ref], assessment.release))


def is_due(assessment: Assessment) -> bool:
    """Tell whether a target is unblocked, and is to be changed or tested."""
    writes = assessment.action is not Action.NONE or assessment.decision.tests
    return writes and not assessment.blocked


async def read_and_check(fleet: Fleet, group: list[Assessment]) -> list[Assessment]:
    """Read the live objects, and run `preflight`. A rollback's goal must have been read."""
    manifests = (m for target in group for m in (*target.applied, *target.pruned))
    return await preflight(fleet, await group[0].cluster.read(manifests), group)


async def preflight(fleet: Fleet, found: Found, group: list[Assessment]) -> list[Assessment]:
    """Run every check on one cluster's changing targets. `found` has their live objects."""
    cluster = group[0].cluster
    names = {target.release.namespace for target in group}
    names |= {m.ref.namespace for target in group for m in target.applied if m.ref.namespace}
    namespaces = await cluster.namespaces.unusable(names)
    dry_runs = DryRuns(cluster, found.objects, namespaces.missing)
    checks = _Checks(
        fleet=fleet,
        found=found,
        namespaces=namespaces,
        access=AccessReview(cluster.kube),
        dry_runs=dry_runs,
        deletions=DeletionChecks(cluster),
    )
    return await assessment.each_target(group, checks.run)


@dataclass(frozen=True, slots=True)
class _Checks:
    """The checks for one cluster, with the reads and caches that its targets share."""

    fleet: Fleet
    found: Found
    namespaces: Unusable
    access: AccessReview
    dry_runs: DryRuns
    deletions: DeletionChecks

    async def run(self, assessment: Assessment) -> Assessment:
        """Return the assessment with the failures and warnings of every check."""
        assessment = assessment.noting(self._prerequisites(assessment))
        if assessment.awaits_render:
            return assessment
        assessment = assessment.noting(self._warnings(assessment))
        try:
            desired = assessment.desired
            if isinstance(desired, Deployed) and not assessment.decision.goal:
                losses = await self.deletions.check(assessment, desired.consent, self.found)
                assessment = assessment.noting(losses)
            held = await held_objects.check_templates(self.fleet, assessment)
            assessment = assessment.noting([held])
            for check in (self._missing_rights, self.dry_runs.check):
                if not assessment.blocked:
                    assessment = assessment.noting(await check(assessment))
        except FailureError as error:
            return assessment.noting([error.failure])
        return assessment

    def _prerequisites(self, assessment: Assessment) -> Iterator[FailureOrWarning]:
        contents, applied, upstream = assessment.contents, assessment.applied, assessment.upstream
        if assessment.action is Action.UNINSTALL and not applied:
            return  # It creates nothing, so a missing or terminating namespace is fine.
        home = assessment.release.namespace
        made = upstream.namespaces | prerequisites.namespaces_created(
            assessment.target.spec, contents
        )
        missing, terminating = self.namespaces.missing - made, self.namespaces.terminating
        unusable = prerequisites.unusable_namespaces(home, applied, missing, terminating)
        served = assessment.cluster.served.with_crds(upstream.crds)
        replaces_crds = assessment.target.spec.helm.crds == "apply"
        unserved = prerequisites.unserved_kinds(
            contents, applied, served, replaces_crds=replaces_crds
        )
        yield from map(upstream.unmet, (*unusable, *unserved))
        yield from generated_name_refusals(assessment.with_tests)

    def _warnings(self, assessment: Assessment) -> Iterator[FailureOrWarning]:
        contents = assessment.contents
        yield from assessment.upstream.open_checks(assessment.applied)
        if hidden := [str(m.ref) for m in contents.everything if m.ref in self.found.forbidden]:
            yield f"not checked: no right to read {listed(hidden, 3)}"
        if assessment.decision.tests and not contents.has_tests:
            yield NO_TESTS
        if assessment.operation.manifests(Verb.AWAIT_READY):
            names = listed([str(m.ref) for m in assessment.operation.steps[-1].manifests], 3)
            yield f"with `hooks: after-ready`, pods that need the post hooks deadlock: {names}"

    async def _missing_rights(self, assessment: Assessment) -> list[FailureOrWarning]:
        return [await missing_rights(self.access, assessment, self.found, self.namespaces.missing)]
