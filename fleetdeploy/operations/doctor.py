"""Examines Helm, and the access and rights on each cluster. Writes nothing."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fleetdeploy.helm.runner import Helm
from fleetdeploy.helm.workdir import Workdir
from fleetdeploy.inventory.source import Source
from fleetdeploy.kube.access import AccessReview
from fleetdeploy.kube.auth import kubeconfig
from fleetdeploy.kube.bulk import read_many
from fleetdeploy.kube.client import Kube
from fleetdeploy.kube.cluster_info import connected
from fleetdeploy.model.checkup import CheckupResult, MissingRight
from fleetdeploy.model.errors import FailureError, InputError
from fleetdeploy.model.fleet import DEFAULT_STATE_NAMESPACE, Cluster, HelmOptions
from fleetdeploy.model.objects import NAMESPACES, Resource
from fleetdeploy.model.text import listed
from fleetdeploy.objects.conditions import terminating
from fleetdeploy.operations import required_rights as rights
from fleetdeploy.release.namespaces import selected_namespaces
from fleetdeploy.release.storage import storage_resource
from fleetdeploy.report.grouping import grouped
from fleetdeploy.system.tasks import for_each

_MIN_VERSION = (1, 27)

OnSecret = Callable[[Iterable[str]], None]

_AT_ONCE = 16
_NO_ACCESS = "Nothing can be deployed there."
_GRANT_HINT = 'Ask for these rights; the manual\'s guide "Grant rights" has roles for them.'


async def examine(source: Source | None, on_secret: OnSecret) -> list[CheckupResult]:
    """Check Helm and the inventory's clusters, or else the current context. Raises InputError."""
    exams = _of_inventory(source, on_secret) if source else []
    checks = []
    with Workdir() as workdir:
        try:
            helm = await Helm.locate(exams[0].helm.binary if exams else None, workdir)
            checks.append(CheckupResult(None, "helm", "ok", f"Helm {helm.version}"))
        except InputError as error:
            checks += _failed(None, "helm", error, "Nothing can be planned or deployed.")
        try:
            exams = exams or [_of_current_context()]
        except InputError as error:
            checks += _failed(None, "kubeconfig", error, "There is no cluster to check.")
        await for_each(exams, lambda exam: exam.run(workdir.path, on_secret), _AT_ONCE)
    return [*checks, *(check for exam in exams for check in exam.checks)]


def _of_inventory(source: Source, on_secret: OnSecret) -> list["_Exam"]:
    inventory = source.inventory()
    on_secret(inventory.secrets)
    exams = {
        cluster.name: _Exam(cluster, inventory.state_namespace, inventory.helm, inventory.name)
        for cluster in inventory.clusters
    }
    for cluster, selector in source.live_queries:
        exams[cluster.name].selector = selector
    for target in inventory.targets:
        exams[target.cluster].namespaces.append(target.namespace)
        if target.helm.create_namespace:
            exams[target.cluster].to_create.add(target.namespace)
    return list(exams.values())


def _of_current_context() -> "_Exam":
    access = kubeconfig.current()
    namespace = kubeconfig.default_namespace(access)
    names = [namespace] if namespace else []
    return _Exam(Cluster(access.context, access), namespaces=names, to_create=set(names))


def _failed(cluster: str | None, topic: str, error: InputError, cost: str) -> list[CheckupResult]:
    return [CheckupResult(cluster, topic, "failed", p.cause, cost, p.hint) for p in error.problems]


@dataclass
class _Exam:
    """Checks the access, version, namespaces and rights of one cluster."""

    cluster: Cluster
    state_namespace: str = DEFAULT_STATE_NAMESPACE
    helm: HelmOptions = field(default_factory=HelmOptions)
    inventory_name: str | None = None
    """Only an inventory with a name looks for its orphaned releases."""
    namespaces: list[str] = field(default_factory=list)
    to_create: set[str] = field(default_factory=set)
    """The namespaces in which some release has `helm.createNamespace`."""
    selector: str | None = None
    """The label selector of `namespacesFrom`, which finds more namespaces."""
    checks: list[CheckupResult] = field(default_factory=list)

    async def run(self, folder: Path, on_secret: OnSecret) -> None:
        try:
            async with connected(self.cluster, folder, on_secret) as info:
                self._add("access", "ok", info.kube.server)
                self._check_version(info.version)
                await self._check_rights(info.kube)
        except InputError as error:
            self.checks += _failed(self.cluster.name, "access", error, _NO_ACCESS)
        except FailureError as error:
            why = error.failure
            self._add("access", "failed", why.message, _NO_ACCESS, why.hint, evidence=why.evidence)

    def _check_version(self, version: str) -> None:
        found = re.match(r"v?(\d+)\.(\d+)", version)
        if found and (int(found[1]), int(found[2])) < _MIN_VERSION:
            cause = f"Kubernetes {version} is older than {_MIN_VERSION[0]}.{_MIN_VERSION[1]}"
            cost = "A misspelled field in a chart may go unnoticed."
            self._add("version", "warning", cause, cost, "Upgrade the cluster.")
        else:
            self._add("version", "ok", f"Kubernetes {version}")

    async def _check_rights(self, kube: Kube) -> None:
        self._review = AccessReview(kube)
        namespaces = list(dict.fromkeys([*self.namespaces, *await self._live_namespaces(kube)]))
        state_usable = await self._check_namespaces(kube, namespaces)
        await self._require(rights.SHARED_LOCKS, [self.state_namespace])
        keeps_records = await self._require(rights.ROLLOUT_RECORDS, [self.state_namespace])
        if not namespaces:
            return
        if not (state_usable and keeps_records):
            await self._require(rights.FALLBACK_RECORDS, namespaces)
        records = storage_resource(self.helm)
        for need in rights.in_targets(records):
            await self._require(need, namespaces)
        if self.inventory_name:
            await self._require(rights.finding_orphans(records))

    async def _live_namespaces(self, kube: Kube) -> list[str]:
        if not self.selector:
            return []
        cost = "`namespacesFrom` cannot find its targets."
        try:
            found = await selected_namespaces(kube, self.selector)
        except FailureError as error:
            why, hint = error.failure, "Ask for the right to list namespaces."
            self._add("namespacesFrom", "failed", why.message, cost, hint, evidence=why.evidence)
            return []
        if not found:
            cause = f"no namespace matches {self.selector}"
            self._add("namespacesFrom", "failed", cause, cost, "Check the selector and the labels.")
        return list(found)

    async def _check_namespaces(self, kube: Kube, namespaces: Sequence[str]) -> bool:
        """Check the namespaces, and tell whether the state namespace is usable or can be made."""
        state = self.state_namespace
        refs = [NAMESPACES.ref(name) for name in dict.fromkeys([*namespaces, state])]
        found = await read_many(kube, [(NAMESPACES, ref) for ref in refs], metadata_only=True)
        absent = {r.name for r in refs if r not in found.objects and r not in found.forbidden}
        hidden = [name for name in namespaces if NAMESPACES.ref(name) in found.forbidden]
        missing = [name for name in namespaces if name in absent]
        never_created = [name for name in missing if name not in self.to_create]
        if hidden:
            await self._require(rights.to_read(hidden))
        elif never_created:
            cost = "Those targets are blocked."
            hint = "Create them, or set `helm.createNamespace`."
            self._add("namespaces", "failed", f"missing: {listed(never_created)}", cost, hint)
        elif missing:
            await self._require(rights.to_create("namespaces", missing, essential=True))
        elif namespaces:
            self._add("namespaces", "ok", "all exist")
        live = found.objects.get(NAMESPACES.ref(state))
        if live and terminating(live):
            cost = "Its records go with it, so `rollback` cannot undo earlier runs."
            hint = "Wait until it has gone. The next run creates it anew."
            self._add("state namespace", "warning", f"{state} is being deleted", cost, hint)
            return False
        if state in absent:
            need = rights.to_create("state namespace", [state], essential=False)
            return await self._require(need)
        return True

    async def _require(self, need: rights.NeededRights, namespaces: Sequence[str] = ()) -> bool:
        """Check a set of rights, and tell whether the user has them all."""
        places = [None] if need.cluster_wide else namespaces
        questions = [(r, ns, verb) for r in need.verbs for ns in places for verb in need.verbs[r]]
        allowed = {}

        async def ask(question: tuple[Resource, str | None, str]) -> None:
            resource, namespace, verb = question
            allowed[question] = await self._review.may(verb, resource, resource.ref("", namespace))

        await for_each(questions, ask, _AT_ONCE)
        # Report the namespaces that lack the same verbs on a resource together.
        refused = grouped(((r, ns), verb) for r, ns, verb in questions if not allowed[r, ns, verb])
        refused_in = grouped(((r, tuple(verbs)), ns) for (r, ns), verbs in refused.items())
        missing = tuple(
            MissingRight(resource.group, resource.plural, verbs, tuple(filter(None, where)))
            for (resource, verbs), where in refused_in.items()
        )
        if missing:
            level = "failed" if need.essential else "warning"
            self._add(need.topic, level, "rights are missing", need.cost, _GRANT_HINT, missing)
        else:
            self._add(need.topic, "ok", "allowed")
        return not missing

    def _add(self, *fields: Any, **named: Any) -> None:
        """Add a result, given the fields of `CheckupResult` that follow the cluster's name."""
        self.checks.append(CheckupResult(self.cluster.name, *fields, **named))
