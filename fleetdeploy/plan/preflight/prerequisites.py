"""Checks that a release's namespaces exist and its kinds are served, or soon will be."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from fleetdeploy.model.discovery import Discovery
from fleetdeploy.model.errors import Failure, Postponed
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.objects import NAMESPACES, Json, Manifest, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import Contents
from fleetdeploy.model.text import listed
from fleetdeploy.objects.built_in import is_built_in
from fleetdeploy.plan.preflight import refusals
from fleetdeploy.plan.preflight.refusals import Refusal


def unusable_namespaces(
    home: str,
    applied: Sequence[Manifest],
    missing: Collection[str],
    terminating: Collection[str],
) -> Iterator[Failure]:
    """Yield a failure for each namespace that is missing or is being deleted.

    `missing` must leave out the namespaces that the run will create.
    """
    users = {m.ref.namespace: m.ref for m in applied if m.ref.namespace}
    # A failure for the release's own namespace names no object.
    for name, user in {**users, home: None}.items():
        about = f"{user}: the namespace {name}" if user else f"the namespace {name}"
        if name in terminating:
            hint = "Run again when it has gone."
            yield Failure(Reason.NAMESPACE_TERMINATING, f"{about} is being deleted", hint, user)
        elif name in missing:
            hint = "Create it first." if user else "Create it, or set `helm.createNamespace`."
            yield Failure(Reason.NAMESPACE_MISSING, f"{about} does not exist", hint, user)


def namespaces_created(target: Target, contents: Contents) -> set[str]:
    """Name the namespaces that a target's chart renders, and its own with `createNamespace`."""
    names = {m.ref.name for m in contents.everything if m.ref.group_kind == NAMESPACES.group_kind}
    return names | {target.namespace} if target.helm.create_namespace else names


def unserved_kinds(
    contents: Contents, applied: Sequence[Manifest], served: Discovery, *, replaces_crds: bool
) -> Iterator[Failure]:
    """Yield a failure for each object whose kind the cluster will not serve in time.

    Without `replaces_crds`, a CRD in `crds/` is written only if the cluster lacks it.
    """

    def served_with(*manifests: Manifest) -> Discovery:
        return served.with_crds(m.body for m in manifests if m.is_crd)

    written = [crd for crd in contents.crds if replaces_crds or served.lacks([crd.body])]
    # Helm looks up every kind before it applies anything, except for hooks.
    for_objects = served_with(*written, *contents.shared)
    for_hooks = served_with(*replace(contents, crds=tuple(written)).everything)
    with_newer_crds = served_with(*contents.crds)
    for manifest in applied:
        ref = manifest.ref
        known = for_hooks if manifest.hook else for_objects
        if known.exact(manifest.api_version, ref.kind):
            continue
        if with_newer_crds.exact(manifest.api_version, ref.kind):
            hint = "The chart's CRD has that version. To upgrade the CRD, set `helm.crds: apply`."
        elif other := known.preferred(*ref.group_kind):
            hint = f"It serves {other.api_version}: use a chart version that has that."
        else:
            hint = "Install its CRD first, or put the CRD in the chart's crds/ folder."
        message = f"{ref}: the cluster does not serve {ref.kind} in {manifest.api_version}"
        yield Failure(Reason.API_NOT_SERVED, message, hint, ref)


@dataclass(frozen=True, slots=True)
class Dependency:
    """A release that a target needs, and that this run is still to change."""

    key: str
    changes: tuple[Manifest, ...] = ()
    namespaces: frozenset[str] = frozenset()
    """The namespaces that the dependency creates if they are missing."""
    rendered: bool = True
    """Whether the dependency has been rendered. If not, `changes` is incomplete."""


@dataclass(frozen=True, slots=True)
class Upstream:
    """A target's direct and indirect dependencies that this run will change. Falsy if empty."""

    dependencies: tuple[Dependency, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.dependencies)

    @property
    def crds(self) -> list[Json]:
        """The CRDs that the dependencies will write."""
        return [m.body for m in self._changes if m.is_crd]

    @property
    def namespaces(self) -> set[str]:
        """The namespaces that the dependencies will create."""
        return {name for dependency in self.dependencies for name in dependency.namespaces}

    def postpone(self, what: str) -> Postponed:
        """Return a warning that something can be checked only after the dependencies."""
        keys = listed(sorted(dependency.key for dependency in self.dependencies), 3)
        return Postponed(f"not checked until after {keys}: {what}")

    def defines(self, ref: ObjectRef) -> bool:
        """Tell whether a dependency will write the CRD of this object."""
        return any(refusals.defines(m, ref) for m in self._changes)

    def open_checks(self, applied: Sequence[Manifest]) -> Iterator[Postponed]:
        """Yield the checks whose result may differ once the dependencies have changed."""
        if not self:
            return
        one_of_each = {m.ref.kind: m.ref for m in applied}
        if kinds := sorted(kind for kind, ref in one_of_each.items() if self.defines(ref)):
            yield self.postpone(f"{listed(kinds, 3)}, whose CRD is still to be written")
        namespaces = {m.ref.namespace for m in applied}
        if not self._all_rendered or any(
            _affects_admission(m.ref, namespaces) for m in self._changes
        ):
            yield self.postpone("admission, which may change")

    def unmet(self, failure: Failure) -> Failure | Postponed:
        """Postpone a missing kind or namespace that a dependency's operator or hook may make."""
        ref = failure.object
        if not (self and ref):
            return failure
        lacks_kind = failure.reason is Reason.API_NOT_SERVED and not is_built_in(ref.group)
        lacks_namespace = failure.reason is Reason.NAMESPACE_MISSING
        return self.postpone(failure.message) if lacks_kind or lacks_namespace else failure

    def may_lift(self, ref: ObjectRef, refusal: Refusal) -> bool:
        """Tell whether the server may accept a refused object after the dependencies."""
        # Any dependency may lift a refusal by admission, because any object could be a webhook's
        # server or the policy that it enforces.
        if self and refusal.status.by_admission:
            return True
        # A dependency that has not been rendered could write anything that a valid object needs.
        if not (self._all_rendered or refusal.malformed):
            return True
        return refusals.lifted_by(ref, refusal, self._changes) is not None

    @property
    def _changes(self) -> list[Manifest]:
        return [m for dependency in self.dependencies for m in dependency.changes]

    @property
    def _all_rendered(self) -> bool:
        return all(dependency.rendered for dependency in self.dependencies)


def _affects_admission(ref: ObjectRef, namespaces: Collection[str | None]) -> bool:
    limits = ref.kind in refusals.NAMESPACE_LIMITS and ref.namespace in namespaces
    return limits or ref.group == refusals.ADMISSION
