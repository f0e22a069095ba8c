"""Finds, before any write, what would make Helm fail on one cluster."""

from collections.abc import Iterator

from fleetdeploy.engine.cluster.access_review import AccessReview
from fleetdeploy.engine.cluster.context import ClusterContext
from fleetdeploy.engine.fleet import Fleet
from fleetdeploy.engine.plan.dry_run import DryRuns
from fleetdeploy.engine.reconcile import stale_jobs
from fleetdeploy.engine.work import Work, each, every
from fleetdeploy.kube.bulk import Found, read_many
from fleetdeploy.model.discovery import Discovery
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.objects import CRDS, NAMESPACES, Manifest, ObjectRef, Resource
from fleetdeploy.model.plan import Action
from fleetdeploy.model.reasons import Reason
from fleetdeploy.rules.objects.conditions import terminating
from fleetdeploy.rules.objects.fields import dotted, unmet
from fleetdeploy.rules.ownership import prune, sharing
from fleetdeploy.rules.text import listed

_NO_NAMESPACE = (
    "not checked yet: the namespace does not exist, so the cluster could not try the objects out"
)


def hook_events(action: Action) -> tuple[str, str]:
    operation = "install" if action is Action.INSTALL else "upgrade"
    return f"pre-{operation}", f"post-{operation}"


def doomed(work: Work) -> list[Manifest]:
    """What applying would delete: objects that the chart drops, and hooks that it makes anew."""
    hooks = work.contents.hooks_for(*hook_events(work.action))
    standing = (*work.held.objects, *work.strays)
    dropped = prune.leaving(standing, (*work.contents.objects, *work.contents.shared))
    return [*dropped, *(hook for hook in hooks if prune.holds_data(hook))]


class Preflight:
    def __init__(self, fleet: Fleet, site: ClusterContext, found: Found) -> None:
        self._fleet = fleet
        self._site = site
        self._found = found
        self._namespaces = Found()
        self._rights = AccessReview(site.kube)
        self._dry_runs = DryRuns(site, fleet.inventory.helm.force_conflicts)

    async def check(self, works: list[Work]) -> None:
        names = {work.release.namespace for work in works}
        names |= {m.ref.namespace for w in works for m in every(w.contents) if m.ref.namespace}
        wanted = [(NAMESPACES, NAMESPACES.ref(name)) for name in names]
        self._namespaces = await read_many(self._site.kube, wanted, metadata_only=True)
        self._site.namespaces |= {name for name in names if not self._is_missing(name)}
        await each(works, self._check)

    async def _check(self, work: Work) -> None:
        for failure in (*self._namespace_failures(work), *self._unserved(work)):
            work.block(failure)
        self._check_deletions(work)
        work.warnings += self._remarks(work)
        if not work.blocked:
            work.block(await self._missing_rights(work))
        if not work.blocked:
            await self._dry_run(work)

    def _is_missing(self, namespace: str) -> bool:
        ref = NAMESPACES.ref(namespace)
        return ref not in self._namespaces.objects and ref not in self._namespaces.forbidden

    def _applied(self, work: Work) -> tuple[Manifest, ...]:
        contents = work.contents
        return (*contents.objects, *contents.shared, *contents.hooks_for(*hook_events(work.action)))

    def _namespace_failures(self, work: Work) -> Iterator[Failure]:
        home = work.release.namespace
        brought = {m.ref.name for m in every(work.contents) if m.ref.kind == NAMESPACES.kind}
        if self._fleet.inventory.helm.create_namespace:
            brought.add(home)
        users = {m.ref.namespace: m.ref for m in self._applied(work) if m.ref.namespace}
        for name, user in {**users, home: None}.items():
            live = self._namespaces.objects.get(NAMESPACES.ref(name))
            about = f"{user}: the namespace {name}" if user else f"the namespace {name}"
            if live and terminating(live):
                hint = "Run again when it has gone."
                yield Failure(Reason.NAMESPACE_TERMINATING, f"{about} is being deleted", hint, user)
            elif self._is_missing(name) and name not in brought:
                hint = "Create it first." if user else "Create it, or set `helm.createNamespace`."
                yield Failure(Reason.NAMESPACE_MISSING, f"{about} does not exist", hint, user)

    def _unserved(self, work: Work) -> Iterator[Failure]:
        def served_with(*manifests: Manifest) -> Discovery:
            crds = (m.body for m in manifests if m.ref.group_kind == CRDS.group_kind)
            return self._site.served.with_crds(crds)

        # Helm looks up every kind before it applies anything, except for hooks.
        early = served_with(*work.contents.crds, *work.contents.shared)
        late = served_with(*every(work.contents))
        for manifest in self._applied(work):
            served, ref = late if manifest.hook else early, manifest.ref
            if served.exact(manifest.api_version, ref.kind) is None:
                other = served.preferred(*ref.group_kind)
                yield Failure(
                    Reason.API_NOT_SERVED,
                    f"{ref}: the cluster does not serve {ref.kind} in {manifest.api_version}",
                    f"It serves {other.api_version}: use a chart version that has that."
                    if other
                    else "Install its CRD first, or put the CRD in the chart's crds/ folder.",
                    ref,
                )

    def _check_deletions(self, work: Work) -> None:
        fates = prune.classify(doomed(work), self._found.objects, work.release)
        work.warnings += prune.remarks(fates, self._fleet.request.allow_data_loss)
        if not self._fleet.request.allow_data_loss:
            work.block(prune.data_loss(fates.data))
            work.block(prune.scaled_away(work.held.objects, work.contents.objects))

    def _remarks(self, work: Work) -> Iterator[str]:
        for crd in work.contents.crds:
            live = self._found.objects.get(crd.ref)
            wanted = {"spec": crd.body.get("spec")}
            if live and (fields := [dotted(path) for path, _, _ in unmet(wanted, live)]):
                yield (
                    f"{crd.ref} in crds/ differs from the live one, which is left as it is: "
                    + listed(fields, 2)
                )
        hidden = [str(m.ref) for m in every(work.contents) if m.ref in self._found.forbidden]
        if hidden:
            yield f"not checked: no right to read {listed(hidden, 3)}"
        after_ready = self._fleet.inventory.rollout.hooks == "after-ready"
        if after_ready and (post := work.contents.hooks_for(hook_events(work.action)[1])):
            names = listed([str(m.ref) for m in post], 3)
            yield f"with `hooks: after-ready`, pods that need the post hooks deadlock: {names}"

    async def _missing_rights(self, work: Work) -> Failure | None:
        lacking = [
            f"{verb} {resource.plural}" + (f" in {ref.namespace}" if ref.namespace else "")
            for verb, resource, ref in self._needed_rights(work)
            if not await self._rights.may(verb, resource, ref)
        ]
        if not lacking:
            return None
        message = f"you may not {listed(list(dict.fromkeys(lacking)), 4)}"
        return Failure(Reason.FORBIDDEN, message, "Ask for these rights, or use another user.")

    def _needed_rights(self, work: Work) -> Iterator[tuple[str, Resource, ObjectRef]]:
        home, records = work.release.namespace, self._site.releases.resource
        if self._is_missing(home):
            yield "create", NAMESPACES, NAMESPACES.ref(home)
        yield from ((verb, records, records.ref("", home)) for verb in ("create", "update"))
        live, hidden = self._found.objects, self._found.forbidden
        needs: list[tuple[Manifest, tuple[str, ...]]] = [
            *((m, ("delete",)) for m in doomed(work) if m.ref in live),
            *(
                (m, ("create",))
                for m in work.contents.crds
                if not (m.ref in live or m.ref in hidden)
            ),
        ]
        for manifest in self._applied(work):
            verbs = ("patch",) if manifest.ref in live else ("create",)
            needs.append((manifest, ("create", "delete") if manifest.hook else ("get", *verbs)))
        for manifest, verbs_needed in needs:
            if resource := self._site.resource(manifest):
                yield from ((verb, resource, manifest.ref) for verb in verbs_needed)

    async def _dry_run(self, work: Work) -> None:
        replaced = {
            job.ref for job, _ in await stale_jobs.in_the_way(self._site, work.contents, work.held)
        }
        work.warnings += (f"{ref} has finished, and will run again" for ref in replaced)
        shared = {m.ref for m in work.contents.shared}
        for manifest in self._applied(work):
            ref, exists = manifest.ref, manifest.ref in self._found.objects
            if ref.namespace and self._is_missing(ref.namespace):
                work.warnings.append(_NO_NAMESPACE)
            elif self._site.served.exact(manifest.api_version, ref.kind) is None:
                work.warnings.append(f"not checked yet: {ref.kind}, whose CRD is still to be made")
            elif exists and (ref in shared or sharing.is_shared(self._found.objects[ref])):
                await self._dry_runs.check_shared(work, manifest)
            elif not (exists and (manifest.hook or ref in replaced)):
                await self._dry_runs.check(work, manifest, exists=exists)
