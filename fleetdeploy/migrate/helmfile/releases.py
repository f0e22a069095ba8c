"""Turns a helmfile's releases into a stack's releases, and notes what cannot be carried over."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from fleetdeploy.inventory.parse import names
from fleetdeploy.migrate.existing import Address, Notes, Release
from fleetdeploy.migrate.helmfile.build import Folder, LeftOutError, State, identity
from fleetdeploy.migrate.helmfile.chart import Chart
from fleetdeploy.migrate.helmfile.fetched_secrets import secrets_in_state
from fleetdeploy.migrate.helmfile.post_rendering import installed_plugins, patches, post_renderer
from fleetdeploy.migrate.helmfile.values import Values
from fleetdeploy.model.fleet import HelmOptions
from fleetdeploy.model.objects import Json
from fleetdeploy.objects.conditions import section
from fleetdeploy.release.storage import driver_named

_HELM = HelmOptions()
# The options that have the same name under the inventory's `helm`, with their defaults there.
_HELM_OPTIONS = {
    "createNamespace": _HELM.create_namespace,
    "historyMax": _HELM.history_max,
    "forceConflicts": _HELM.force_conflicts,
}
_CARRIED = {
    *_HELM_OPTIONS,
    "skipCRDs",
    *("name", "namespace", "kubeContext", "labels", "needs", "installed", "condition"),
    *("chart", "directory", "version", "verify", "keyring", "plainHttp"),
    *("values", "valuesPathPrefix", "secrets", "set", "setString"),
    *("timeout", "wait", "waitForJobs", "atomic", "rollbackOnFailure"),
    *("postRenderer", "postRendererArgs", "jsonPatches", "strategicMergePatches"),
}
# helmfile has applied these already, or they steer only its own work.
_NEEDLESS = {
    *("chartPath", "inherit", "description", "missingFileHandler", "missingFileHandlerConfig"),
    *("skipDeps", "skipRefresh", "diffArgs", "suppressDiff", "suppressOutputLineRegex"),
    *("disableValidation", "disableValidationOnInstall", "disableAutoDetectedKubeVersionForDiff"),
}
# helmfile adds these labels to every release.
_AUTO_LABELS = ("chart", "name", "namespace")
_ENVIRONMENT_LABEL = "env"
# Group 1 is the namespace's plain text. Group 2 matches if a template follows, other than .Release.
_NAMESPACE_LINE = re.compile(r"""\bnamespace: *["']?([^\s"',}{]*)(\{\{(?!.*\.Release\b))?""")

Locate = Callable[[str, str], tuple[str, str]]
"""Fills in a context or a namespace that is empty."""


@dataclass(frozen=True, slots=True)
class Environment:
    """One of a helmfile's environments, as the user has named it."""

    name: str | None = None
    context: str = ""
    """The context of its releases, unless the helmfile names one."""

    @property
    def name_or_default(self) -> str:
        """The name under which helmfile looks it up."""
        return self.name or "default"


class Translation:
    """Collects the releases of one environment after another."""

    def __init__(self, inventory: Path, locate: Locate, wanted: Callable[[Address], bool]) -> None:
        self.notes = Notes()
        self.secrets: set[str] = set()
        """Texts that helmfile has fetched or decrypted."""
        self._inventory = inventory
        self._locate = locate
        self._wanted = wanted
        self._plugins = cache(installed_plugins)
        self._found: dict[Address, list[Release]] = {}
        self._repositories: list[Json] = []
        in_configmaps = driver_named(os.environ.get("HELM_DRIVER", "")) == "configmap"
        self._driver = "configmap" if in_configmaps else _HELM.driver

    def add(self, environment: Environment, states: Sequence[State]) -> None:
        """Take in the releases of an environment."""
        found: dict[Address, Release] = {}
        self._repositories = [entry for state in states for entry in state.repositories]
        for state in states:
            for release in self._of_state(state, environment):
                if release.address in found:
                    self.notes.gap(release, "it is listed twice, and only the last is carried over")
                found[release.address] = release
        for address, release in found.items():
            self._found.setdefault(address, []).append(release)
        # Names of environments, contexts, namespaces and releases are not secrets. Values often
        # repeat them, and the inventory shows them anyway.
        self.secrets -= {environment.name_or_default, *(part for key in found for part in key)}

    def releases(self) -> list[Release]:
        """Return each release once. One on which environments disagree is left out."""
        found = []
        for first, *others in self._found.values():
            shared = _without_environment(first)
            if all(_without_environment(other) == shared for other in others):
                found.append(shared if others else first)
            else:
                cause = "left out: it differs between environments that have the same context"
                self.notes.gap(first, f"{cause}. Give each its own, as --environment NAME=CONTEXT")
        return found

    def _of_state(self, state: State, environment: Environment) -> Iterable[Release]:
        folder = Folder(state.file.parent, self._inventory)
        self.secrets |= secrets_in_state(state, folder, environment.name_or_default)
        for key in filter(state.listed.get, ("hooks", "apiVersions", "kubeVersion")):
            self.notes.gap(state.file.name, f"`{key}` is not carried over")
        tenants = _tenants(state, folder.read(state.file.name) or "")
        for own in state.releases:
            address = (*self._place(state, environment, own), str(own.get("name", "")))
            subject = "/".join(address)
            if why_disabled := state.why_disabled(own):
                self.notes.remark(subject, why_disabled)
            elif not self._wanted(address):
                self.notes.remark(subject, "left out by --context or --namespace")
            else:
                try:
                    release = self._release(state, folder, address, own)
                except LeftOutError as reason:
                    self.notes.gap(subject, f"left out: {reason}")
                    continue
                needs = [self._need(state, environment, own, n) for n in own.get("needs") or ()]
                yield replace(
                    release,
                    labels=self._labels(own, environment),
                    needs=tuple(needs),
                    for_tenant=own.get("namespace") in tenants,
                )

    def _place(self, state: State, environment: Environment, release: Json) -> tuple[str, str]:
        """Return the context and the namespace of a release, by helmfile's order of precedence."""
        chosen = state.settings_of(environment.name_or_default)
        holders = (state.listed, release, chosen, section(state.listed, "helmDefaults"))
        contexts = filter(None, (holder.get("kubeContext") for holder in holders))
        namespace = state.listed.get("namespace") or release.get("namespace", "")
        return self._locate(next(contexts, environment.context), namespace)

    def _need(self, state: State, environment: Environment, release: Json, text: str) -> Address:
        """Read `[[context/]namespace/]name`, where a context can hold slashes."""
        *place, name = text.rsplit("/", 2)
        given = dict(zip(("namespace", "kubeContext"), reversed(place), strict=False))
        return (*self._place(state, environment, release | given), name)

    def _labels(self, release: Json, environment: Environment) -> dict[str, str]:
        given = section(release, "labels")
        labels = {name: str(value) for name, value in given.items() if name not in _AUTO_LABELS}
        if not environment.name:
            return labels
        if labels.get(_ENVIRONMENT_LABEL, environment.name) != environment.name:
            self.notes.remark(release["name"], "its label env is now the environment's name")
        return labels | {_ENVIRONMENT_LABEL: environment.name}

    def _release(self, state: State, folder: Folder, address: Address, own: Json) -> Release:
        context, namespace, name = address
        subject = "/".join(address)
        if not (names.RELEASE.allows(name) and names.NAMESPACE.allows(namespace)):
            raise LeftOutError("its name or its namespace is not valid")
        merged = section(state.listed, "helmDefaults") | own
        # helmfile adds repositories to Helm, so one file can use those of another.
        chart = Chart(merged, [*state.repositories, *self._repositories], folder)
        values = Values(
            own,
            embedded=state.embedded[identity(own)],
            environment=state.environment,
            folder=folder,
        )
        self.secrets |= values.secrets

        settings = _settings(merged, own)
        if merged.get("postRenderer"):
            plugins = self._plugins(state.listed.get("helmBinary") or "helm")
            command = post_renderer(merged, plugins, folder, subject, self.notes)
            if command:
                settings["helm"]["postRenderer"] = command
        settings["patches"] = patches(own, folder, self.secrets, subject, self.notes)
        settings["secrets"] = chart.secrets

        used = (key for key, value in merged.items() if value and not key.endswith("Template"))
        lost = [f"`{key}` is not carried over" for key in used if key not in _CARRIED | _NEEDLESS]
        for gap in (*lost, *chart.gaps, *values.gaps):
            self.notes.gap(subject, gap)
        for remark in (*chart.remarks, *values.remarks):
            self.notes.remark(name, remark)
        if not (merged.get("atomic") or merged.get("rollbackOnFailure") or "atomic" in own):
            change = "a failed change is now rolled back; see `health.wait` and `rollout.onFailure`"
            self.notes.remark(state.file.name, change)
        return Release(
            context=context,
            namespace=namespace,
            name=name,
            chart_name=chart.name,
            chart_version=chart.version,
            values=values.inline,
            driver=self._driver,
            chart=chart.source,
            settings=settings,
            files=tuple(values.files),
        )


def _tenants(state: State, source: str) -> set[str]:
    """Return the namespaces that a file's template fills in, as it does for a list of tenants."""
    lines = _NAMESPACE_LINE.findall(source)
    if not any(template for _, template in lines):
        return set()
    spelled_out = {name for name, template in lines if not template}
    return {r["namespace"] for r in state.releases if r.get("namespace")} - spelled_out


def _without_environment(release: Release) -> Release:
    labels = {name: value for name, value in release.labels.items() if name != _ENVIRONMENT_LABEL}
    return replace(release, labels=labels)


def _settings(merged: Json, own: Json) -> Json:
    """Translate a release's options. `own` has its own keys, and `merged` adds `helmDefaults`."""
    helm = {
        name: merged[name]
        for name, default in _HELM_OPTIONS.items()
        if merged.get(name, default) != default
    }
    if merged.get("skipCRDs"):
        helm["crds"] = "skip"
    rollout = {}
    seconds = merged.get("timeout", 0)
    if seconds > 0:
        rollout["timeout"] = f"{seconds}s" if seconds % 60 else f"{seconds // 60}m"
    # Use the release's own keys here, because helmfile prints false for unset `helmDefaults`.
    if own.get("atomic") is False and not merged.get("rollbackOnFailure"):
        rollout["onFailure"] = "keep"
    health = {"wait": False} if own.get("wait") is False else {}
    return {"helm": helm, "health": health, "rollout": rollout}
