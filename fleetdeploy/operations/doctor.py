"""Examines Helm, and the access and rights on each cluster. Writes nothing."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from fleetdeploy.helm.runner import Helm
from fleetdeploy.helm.workdir import Workdir
from fleetdeploy.inventory.source import Source
from fleetdeploy.kube.access import AccessReview
from fleetdeploy.kube.auth import kubeconfig
from fleetdeploy.kube.bulk import read_many
from fleetdeploy.kube.client import Kube
from fleetdeploy.kube.cluster_info import connected
from fleetdeploy.model.checkup import CheckupResult
from fleetdeploy.model.errors import FailureError, InputError
from fleetdeploy.model.fleet import Cluster, HelmOptions
from fleetdeploy.model.objects import NAMESPACES, Resource
from fleetdeploy.model.text import listed
from fleetdeploy.objects.conditions import terminating
from fleetdeploy.operations import required_rights
from fleetdeploy.release.namespaces import selected_namespaces
from fleetdeploy.release.storage import storage_resource
from fleetdeploy.system.tasks import for_each

_OLDEST = (1, 27)

OnSecret = Callable[[Iterable[str]], None]

_AT_ONCE = 16
_NO_ACCESS = "Nothing can be deployed there."


@dataclass(frozen=True, slots=True)
class _Subject:
    """One cluster to examine, with what the inventory will ask of it."""

    cluster: Cluster
    namespaces: Sequence[str]
    selector: str | None = None
    """The label selector of `namespacesFrom`, which finds more namespaces."""
    state_namespace: str = "fleetdeploy"
    helm: HelmOptions = field(default_factory=HelmOptions)
    named: bool = False
    """Whether the inventory has a `name`, which is needed to find its orphaned releases."""
    never_created: frozenset[str] = frozenset()
    """The namespaces in which no release has `helm.createNamespace`."""


async def examine(source: Source | None, on_secret: OnSecret) -> list[CheckupResult]:
    """Check Helm and the inventory's clusters, or else the current context. Raises InputError."""
    subjects = _of_inventory(source, on_secret) if source else []
    checks = []
    with Workdir() as workdir:
        try:
            helm = await Helm.locate(subjects[0].helm.binary if subjects else None, workdir)
            checks.append(CheckupResult(None, "helm", "ok", f"Helm {helm.version}"))
        except InputError as error:
            checks += _failed(None, "helm", error, "Nothing can be planned or deployed.")
        try:
            subjects = subjects or [_current()]
        except InputError as error:
            checks += _failed(None, "kubeconfig", error, "There is no cluster to check.")
        exams = [_Exam(subject) for subject in subjects]
        await for_each(exams, lambda exam: exam.run(workdir.path, on_secret), _AT_ONCE)
    return [*checks, *(check for exam in exams for check in exam.checks)]


def _of_inventory(source: Source, on_secret: OnSecret) -> list[_Subject]:
    inventory = source.inventory()
    on_secret(inventory.secrets)
    selectors = {cluster.name: selector for cluster, selector in source.live_queries}
    namespaces, created = defaultdict(list), defaultdict(set)
    for target in inventory.targets:
        namespaces[target.cluster].append(target.namespace)
        if target.helm.create_namespace:
            created[target.cluster].add(target.namespace)
    return [
        _Subject(
            cluster,
            namespaces[cluster.name],
            selector=selectors.get(cluster.name),
            state_namespace=inventory.state_namespace,
            helm=inventory.helm,
            named=bool(inventory.name),
            never_created=frozenset(namespaces[cluster.name]) - created[cluster.name],
        )
        for cluster in inventory.clusters
    ]


def _current() -> _Subject:
    access = kubeconfig.current()
    namespace = kubeconfig.default_namespace(access)
    return _Subject(Cluster(access.context, access), [namespace] if namespace else [])


def _failed(cluster: str | None, topic: str, error: InputError, cost: str) -> list[CheckupResult]:
    return [CheckupResult(cluster, topic, "failed", p.cause, cost, p.hint) for p in error.problems]


class _Exam:
    """Checks the access, version, namespaces and rights of one cluster."""

    def __init__(self, subject: _Subject) -> None:
        self.checks: list[CheckupResult] = []
        self._subject = subject
        self._name = subject.cluster.name

    async def run(self, folder: Path, on_secret: OnSecret) -> None:
        try:
            async with connected(self._subject.cluster, folder, on_secret) as info:
                self._add("access", "ok", info.kube.server)
                self._check_version(info.version)
                await self._check_rights(info.kube)
        except InputError as error:
            self.checks += _failed(self._name, "access", error, _NO_ACCESS)
        except FailureError as error:
            why = error.failure
            self._add("access", "failed", why.message, _NO_ACCESS, why.hint, why.evidence)

    def _check_version(self, version: str) -> None:
        found = re.match(r"v?(\d+)\.(\d+)", version)
        if found and (int(found[1]), int(found[2])) < _OLDEST:
            cause = f"Kubernetes {version} is older than {_OLDEST[0]}.{_OLDEST[1]}"
            cost = "A misspelled field in a chart may go unnoticed."
            self._add("version", "warning", cause, cost, "Upgrade the cluster.")
        else:
            self._add("version", "ok", f"Kubernetes {version}")

    async def _check_rights(self, kube: Kube) -> None:
        subject = self._subject
        self._rights = AccessReview(kube)
        namespaces = list(dict.fromkeys([*subject.namespaces, *await self._selected(kube)]))
        state_usable = await self._check_namespaces(kube, namespaces)
        await self._ask(required_rights.shared_locks(subject.state_namespace))
        keeps_records = await self._ask(required_rights.rollout_records(subject.state_namespace))
        if namespaces:
            if not (state_usable and keeps_records):
                await self._ask(required_rights.records_beside_releases(namespaces))
            records = storage_resource(subject.helm)
            for need in required_rights.in_targets(records, namespaces):
                await self._ask(need)
            if subject.named:
                await self._ask(required_rights.finding_orphans(records))

    async def _selected(self, kube: Kube) -> list[str]:
        if not (selector := self._subject.selector):
            return []
        cost = "`namespacesFrom` cannot find its targets."
        try:
            found = await selected_namespaces(kube, selector)
        except FailureError as error:
            why, hint = error.failure, "Ask for the right to list namespaces."
            self._add("namespacesFrom", "failed", why.message, cost, hint, why.evidence)
            return []
        if not found:
            cause, hint = f"no namespace matches {selector}", "Check the selector and the labels."
            self._add("namespacesFrom", "failed", cause, cost, hint)
        return list(found)

    async def _check_namespaces(self, kube: Kube, namespaces: Sequence[str]) -> bool:
        """Check the namespaces, and tell whether the state namespace is usable or can be made."""
        state = self._subject.state_namespace
        refs = [NAMESPACES.ref(name) for name in dict.fromkeys([*namespaces, state])]
        found = await read_many(kube, [(NAMESPACES, ref) for ref in refs], metadata_only=True)
        absent = {r.name for r in refs if r not in found.objects and r not in found.forbidden}
        hidden = [name for name in namespaces if NAMESPACES.ref(name) in found.forbidden]
        wanted = [name for name in namespaces if name in absent]
        missing = [name for name in wanted if name in self._subject.never_created]
        if hidden:
            cost = f"These must exist already, as fleetdeploy cannot tell: {listed(hidden)}."
            await self._ask(
                required_rights.NeededRights("namespaces", {NAMESPACES: ("get",)}, [None], cost)
            )
        elif missing:
            cause = f"missing: {listed(missing)}"
            cost = "Those targets are blocked."
            hint = "Create them, or set `helm.createNamespace`."
            self._add("namespaces", "failed", cause, cost, hint)
        elif wanted:
            await self._ask(required_rights.to_create("namespaces", wanted, essential=True))
        elif namespaces:
            self._add("namespaces", "ok", "all exist")
        live = found.objects.get(NAMESPACES.ref(state))
        if live and terminating(live):
            cost = "Its records go with it, so `rollback` cannot undo earlier runs."
            hint = "Wait until it has gone. The next run creates it anew."
            self._add("state namespace", "warning", f"{state} is being deleted", cost, hint)
            return False
        return state not in absent or await self._ask(
            required_rights.to_create("state namespace", [state], essential=False)
        )

    async def _ask(self, need: required_rights.NeededRights) -> bool:
        """Check a set of rights, and tell whether the user has them all."""
        lacking: dict[tuple[Resource, str | None], set[str]] = defaultdict(set)

        async def ask(question: tuple[str, Resource, str | None]) -> None:
            verb, resource, namespace = question
            if not await self._rights.may(verb, resource, resource.ref("", namespace)):
                lacking[resource, namespace].add(verb)

        questions = (
            (verb, resource, namespace)
            for resource, verbs in need.verbs.items()
            for verb in verbs
            for namespace in need.namespaces
        )
        await for_each(questions, ask, _AT_ONCE)
        self.checks.append(required_rights.judge(self._name, need, lacking))
        return not lacking

    def _add(
        self,
        topic: str,
        level: Literal["ok", "warning", "failed"],
        message: str,
        cost: str | None = None,
        hint: str | None = None,
        evidence: tuple[str, ...] = (),
    ) -> None:
        check = CheckupResult(self._name, topic, level, message, cost, hint, evidence=evidence)
        self.checks.append(check)
