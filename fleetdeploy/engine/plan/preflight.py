"""Finds, before any write, what would make Helm fail on one cluster."""

from collections.abc import Iterator
from dataclasses import dataclass

from fleetdeploy.engine.cluster.access_review import AccessReview
from fleetdeploy.engine.cluster.namespaces import Unusable
from fleetdeploy.engine.fleet import Fleet
from fleetdeploy.engine.plan import jobs, steps
from fleetdeploy.engine.plan.assessment import Assessment
from fleetdeploy.engine.plan.dry_run import DryRuns
from fleetdeploy.kube.bulk import Found
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.fleet import Inventory
from fleetdeploy.model.objects import NAMESPACES, Manifest, ObjectRef, Resource
from fleetdeploy.model.reasons import Reason
from fleetdeploy.rules.ownership import prune, sharing
from fleetdeploy.rules.preflight import prerequisites
from fleetdeploy.rules.text import listed

_NO_NAMESPACE = (
    "not checked yet: the namespace does not exist, so the cluster could not try the objects out"
)


async def check(fleet: Fleet, found: Found, group: list[Assessment]) -> list[Assessment]:
    """For targets of one cluster that are to change. `found` has their live objects."""
    cluster = group[0].cluster
    names = {each.release.namespace for each in group}
    names |= {
        m.ref.namespace for each in group for m in each.contents.everything if m.ref.namespace
    }
    checks = _Checks(
        fleet.inventory,
        found,
        await cluster.namespaces.unusable(names),
        AccessReview(cluster.kube),
        DryRuns(cluster, fleet.inventory.helm.force_conflicts),
    )
    return await steps.each(group, checks.run)


@dataclass(frozen=True, slots=True)
class _Checks:
    inventory: Inventory
    found: Found
    namespaces: Unusable
    access: AccessReview
    dry_runs: DryRuns

    async def run(self, assessment: Assessment) -> Assessment:
        assessment = assessment.noting(self._without_asking(assessment))
        try:
            for ask in (self._missing_rights, self._dry_run):
                if not assessment.blocked:
                    assessment = assessment.noting(await ask(assessment))
        except FailureError as error:
            return assessment.noting([error.failure])
        return assessment

    def _without_asking(self, assessment: Assessment) -> Iterator[Failure | str | None]:
        contents, applied, live = assessment.contents, _applied(assessment), self.found.objects
        home = assessment.release.namespace
        made = prerequisites.namespaces_in(contents)
        if self.inventory.helm.create_namespace:
            made.add(home)
        missing, terminating = self.namespaces.missing - made, self.namespaces.terminating
        yield from prerequisites.unusable_namespaces(home, applied, missing, terminating)
        yield from prerequisites.unserved_kinds(contents, applied, assessment.cluster.served)

        fates = prune.classify(assessment.pruned, live, assessment.release)
        held, consent = assessment.observed.held, assessment.deployment.consent
        yield from prune.concerns(fates, held.objects, contents.objects, consent.allow_data_loss)

        yield from prerequisites.stale_crds(contents, live)
        if hidden := [str(m.ref) for m in contents.everything if m.ref in self.found.forbidden]:
            yield f"not checked: no right to read {listed(hidden, 3)}"
        post = contents.hooks_for(f"post-{assessment.operation}")
        if post and self.inventory.rollout.hooks == "after-ready":
            names = listed([str(m.ref) for m in post], 3)
            yield f"with `hooks: after-ready`, pods that need the post hooks deadlock: {names}"

    async def _missing_rights(self, assessment: Assessment) -> list[Failure | str | None]:
        lacking = [
            f"{verb} {resource.plural}" + (f" in {ref.namespace}" if ref.namespace else "")
            for verb, resource, ref in self._needed_rights(assessment)
            if not await self.access.may(verb, resource, ref)
        ]
        if not lacking:
            return []
        message = f"you may not {listed(list(dict.fromkeys(lacking)), 4)}"
        return [Failure(Reason.FORBIDDEN, message, "Ask for these rights, or use another user.")]

    def _needed_rights(self, assessment: Assessment) -> Iterator[tuple[str, Resource, ObjectRef]]:
        cluster, home = assessment.cluster, assessment.release.namespace
        if home in self.namespaces.missing:
            yield "create", NAMESPACES, NAMESPACES.ref(home)
        storage = cluster.releases.resource
        yield from ((verb, storage, storage.ref("", home)) for verb in ("create", "update"))
        live, hidden = self.found.objects, self.found.forbidden
        new_crds = (m for m in assessment.contents.crds if not (m.ref in live or m.ref in hidden))
        needs: list[tuple[Manifest, tuple[str, ...]]] = [
            *((m, ("delete",)) for m in assessment.pruned if m.ref in live),
            *((m, ("create",)) for m in new_crds),
        ]
        for manifest in _applied(assessment):
            write = "patch" if manifest.ref in live else "create"
            needs.append((manifest, ("create", "delete") if manifest.hook else ("get", write)))
        for manifest, verbs in needs:
            if resource := cluster.resource(manifest):
                yield from ((verb, resource, manifest.ref) for verb in verbs)

    async def _dry_run(self, assessment: Assessment) -> list[Failure | str | None]:
        cluster, contents, live = assessment.cluster, assessment.contents, self.found.objects
        replaced = await jobs.to_replace(cluster, contents, assessment.observed.held)
        replaced_refs = {job.ref for job, _ in replaced}
        said: list[Failure | str | None] = [
            f"{job.ref} has finished, and will run again" for job, _ in replaced
        ]
        shared = {m.ref for m in contents.shared}
        for manifest in _applied(assessment):
            ref, exists = manifest.ref, manifest.ref in live
            if ref.namespace in self.namespaces.missing:
                said.append(_NO_NAMESPACE)
            elif cluster.served.exact(manifest.api_version, ref.kind) is None:
                said.append(f"not checked yet: {ref.kind}, whose CRD is still to be made")
            elif exists and (ref in shared or sharing.is_shared(live[ref])):
                said.append(await self.dry_runs.check_shared(assessment, manifest))
            elif not (exists and (manifest.hook or ref in replaced_refs)):
                said.append(await self.dry_runs.check(assessment, manifest, exists=exists))
        return said


def _applied(assessment: Assessment) -> tuple[Manifest, ...]:
    return (*assessment.contents.objects, *assessment.contents.shared, *assessment.hooks)
