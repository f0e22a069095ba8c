"""Finds out which files, variables and programs an inventory uses, without resolving a secret.

The inventory is read as usual, but through a resolver that records what is used and returns
stand-ins for secrets. Only the programs that list namespaces are run.
"""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from fleetdeploy.inventory.assemble.roster import LiveNamespaces
from fleetdeploy.inventory.includes import read_spec
from fleetdeploy.inventory.parse.errors import ProblemError, folder_of, relative_to_inventory
from fleetdeploy.inventory.parse.expressions import Lookup, Template
from fleetdeploy.inventory.resolve.commands import Output, is_relative_path
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.resolve.scope import Scope
from fleetdeploy.inventory.schema.layer_spec import SecretSpec
from fleetdeploy.inventory.schema.release_spec import ChartSpec
from fleetdeploy.inventory.schema.spec import InventorySpec
from fleetdeploy.inventory.selection import could_match
from fleetdeploy.inventory.source import Source
from fleetdeploy.masking import credentials
from fleetdeploy.model.fleet import Cluster, Inventory, KubeconfigAccess
from fleetdeploy.objects import selectors

_SOME_NAMESPACE = "any-live-namespace"
_USE_A_SECRET = "Write ${{ secrets.NAME }} or ${{ env.NAME }}; the pod then gets it from a Secret."


@dataclass(slots=True)
class Requirements:
    """What a pod needs to load an inventory. Files are keyed by their names in the inventory."""

    files: dict[str, Path] = field(default_factory=dict)
    secret_files: dict[str, Path] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    secret_variables: set[str] = field(default_factory=set)
    programs: set[str] = field(default_factory=set)
    live: bool = False
    """Whether some namespaces come from a cluster. The inventory has stand-in targets for them."""


def read_requirements(path: Path) -> tuple[Inventory, Requirements]:
    """Return an inventory with stand-ins for its secrets, and what it needs. Raises InputError."""
    recorder = _RecordingResolver(path)
    report = recorder.report
    with report.catching():
        spec = read_spec(recorder)
        recorder.note_special_fields(spec)
        source = Source(spec, recorder)
        live = {cluster.name: _stand_ins(cluster, spec) for cluster, _ in source.live_queries}
        for error in _written_credentials(spec):
            report.add(error)
        inventory = source.inventory(live)
        recorder.requirements.live = bool(live)
        recorder.note_post_renderers(inventory)
        return inventory, recorder.classify_files(inventory)
    raise report.error()


def _stand_ins(cluster: Cluster, spec: InventorySpec) -> LiveNamespaces:
    """Make up live namespaces that match each selector, so that every layer's files are found."""
    unknown = dict.fromkeys(("namespace", *cluster.live_labels), _SOME_NAMESPACE)
    found = {_SOME_NAMESPACE: unknown}
    written = [layer.selector for layer in spec.overrides]
    written += [release.selector for release in spec.releases.values()]
    for selector in dict.fromkeys(filter(None, written)):
        if not could_match(cluster.possible_labels, selector):
            continue
        terms = [term for term in selectors.parse(selector) if term.key in unknown]
        choices = {term.key: _values_for(term) for term in terms if _values_for(term)}
        absent = {term.key for term in terms if term.operator == "absent"}
        for values in product(*choices.values()) if terms else ():
            labels = {key: value for key, value in unknown.items() if key not in absent}
            labels["namespace"] = f"{_SOME_NAMESPACE}-{len(found)}"
            labels |= zip(choices, values, strict=True)
            found[labels["namespace"]] = labels
    return found


def _values_for(term: selectors.Term) -> list[str]:
    """Return label values that satisfy a term, or none if the term asks for no given value."""
    if term.operator in ("<", ">"):
        return [str(int(bound) + (1 if term.operator == ">" else -1)) for bound in term.values]
    return sorted(term.values) if term.operator == "in" else []


def _written_credentials(spec: InventorySpec) -> Iterator[ProblemError]:
    """Yield a problem for each credential that stands in the inventory as plain text."""
    found = [("token", cluster.token) for cluster in spec.clusters]
    found += [("url", webhook.url) for webhook in spec.notify]
    found += [("password", chart.password) for chart in _charts(spec)]
    checks = [check for wave in spec.rollout.waves for check in wave.checks]
    for endpoint in filter(None, (check.http or check.prometheus for check in checks)):
        found += [(name, endpoint.headers[name]) for name in endpoint.credential_headers]
    for key, template in found:
        if template and not _is_private(template):
            yield _plain_text_error(key, template)


def _plain_text_error(key: str, template: Template) -> ProblemError:
    cause = f"`{key}` is written in the inventory, which would put it in a ConfigMap"
    return ProblemError(cause, _USE_A_SECRET, template.line)


def _charts(spec: InventorySpec) -> list[ChartSpec]:
    return list(filter(None, [spec.chart, *(layer.chart for layer in spec.release_layers)]))


def _name_in_inventory(name: str, line: int) -> str:
    """Return the inventory's name for a file, without the `..` that leaves an included folder."""
    if not folder_of(line) or not (up := re.match(r"(\.\.(/|$))+", name)):
        return relative_to_inventory(name, line)
    return posixpath.join(posixpath.normpath(relative_to_inventory(up[0], line)), name[up.end() :])


def _holds_a_secret(address: str) -> bool:
    url = credentials.split_url(address)
    return bool(url and credentials.url_secret(url))


def _is_private(template: Template) -> bool:
    return any(lookup.is_private for lookup in template.lookups)


class _RecordingResolver(Resolver):
    """A resolver that notes each file, variable and program, and gives stand-ins for secrets."""

    def __init__(self, inventory: Path) -> None:
        super().__init__(inventory)
        self.requirements = Requirements()
        self.note_special_fields(InventorySpec(line=0))  # None are known until it is parsed.

    def note_special_fields(self, spec: InventorySpec) -> None:
        """Note which texts of the inventory are charts' addresses, keys and certificates."""
        self._addresses = {chart.repo or chart.name for chart in _charts(spec)}
        self._key_files = {chart.key_file for chart in _charts(spec)}
        self._certificates = {cluster.ca_data for cluster in spec.clusters}

    def note_post_renderers(self, inventory: Inventory) -> None:
        """Note the files that post-renderers are given. An absolute path is left to the image."""
        arguments = {word for target in inventory.targets for word in target.helm.post_renderer[1:]}
        for argument in sorted(arguments):
            if not argument.startswith("/"):
                self._note_argument(argument, line=0)

    def classify_files(self, inventory: Inventory) -> Requirements:
        """Sort the noted files into plain ones, secret ones and programs."""
        requirements, helm = self.requirements, inventory.helm
        accesses = [c.access for c in inventory.clusters if isinstance(c.access, KubeconfigAccess)]
        kubeconfigs = {file for access in accesses for file in access.files}
        programs = {word for target in inventory.targets for word in target.helm.post_renderer[:1]}
        if helm.binary:
            programs.add(helm.binary)
        requirements.programs |= {program for program in programs if "/" not in program}
        for name, path in list(requirements.files.items()):
            if path in kubeconfigs:
                requirements.secret_files[name] = path
            elif str(path) in programs and Path(name).is_absolute():
                requirements.programs.add(name)
                del requirements.files[name]
        secret = set(requirements.secret_files.values())
        requirements.files = {
            name: path for name, path in requirements.files.items() if path not in secret
        }
        for name in requirements.secret_variables:
            requirements.variables.pop(name, None)
        return requirements

    def locate(self, name: str, line: int) -> tuple[Path, str]:
        path, shown = super().locate(name, line)
        self.requirements.files[_name_in_inventory(name, line)] = path
        return path, shown

    def existing_file(self, template: Template, scope: Scope) -> Path:
        if template in self._key_files:
            return self._note_secret_file(self.word(template, scope), template.line)
        path = super().existing_file(template, scope)
        # A certificate and its key are often kept in one file.
        if path.is_file() and re.search(credentials.PRIVATE_KEY_HEADER.encode(), path.read_bytes()):
            self._note_secret_file(self.word(template, scope), template.line)
        return path

    def public(self, template: Template, scope: Scope) -> str:
        self.refuse_secrets(template, scope)
        parts = tuple(self._with_variable_filled(part, scope) for part in template.parts)
        return super().text(Template(parts, template.line), scope)

    def word(self, template: Template, scope: Scope) -> str:
        word = super().word(template, scope)
        if _SOME_NAMESPACE in word:
            cause = "this name depends on namespaces that only the cluster can list"
            hint = "To export it, list the namespaces in the inventory or in a file."
            raise ProblemError(cause, hint, template.line)
        if template in self._addresses and _holds_a_secret(word):
            hint = "Move them to `username` and `password`. " + _USE_A_SECRET
            raise ProblemError("the chart's address holds credentials", hint, template.line)
        return word

    def text(self, template: Template, scope: Scope) -> str:
        text = super().text(template, scope)
        if not _is_private(template):
            return text
        # A stand-in must be valid for its field. URLs must also differ, or two clusters would be
        # taken for the same one.
        if template in self._certificates:
            return "-----BEGIN CERTIFICATE-----"
        return f"https://stand-in-{abs(hash(text))}.invalid"

    def credential(self, template: Template, scope: Scope) -> str:
        return self.text(template, scope)

    def address(self, template: Template, scope: Scope) -> str:
        if _is_private(template):
            return self.text(template, scope)
        address = super().address(template, scope)
        if _holds_a_secret(address):
            raise _plain_text_error("url", template)
        return address

    def command(self, command: Sequence[Template], scope: Scope) -> tuple[tuple[str, ...], Path]:
        # Skip the arguments that contain a made-up namespace, as they name no file to bundle.
        known = [word for word in command[1:] if _SOME_NAMESPACE not in self.public(word, scope)]
        self._note_command([command[0], *known], scope)
        return super().command([command[0], *known], scope)

    def output(
        self, command: Sequence[Template], scope: Scope, file: str = "", *, secret: bool = True
    ) -> Output:
        self._note_command(command, scope)
        if file and secret:
            self._note_secret_file(file, command[0].line)
        return Output(f"command {hash(command)}", b"{}\n")

    def secret(self, spec: SecretSpec, scope: Scope) -> str:
        if spec.env:
            self.requirements.secret_variables.add(self.public(spec.env, scope))
        elif spec.file:
            self._note_secret_file(self.word(spec.file, scope), spec.file.line)
        else:
            self._note_command(spec.command or (), scope)
        return f"secret {hash(spec)} of {scope.labels.get('cluster')}"

    def value(self, part: str | Lookup, scope: Scope) -> Any:
        if isinstance(part, Lookup) and part.root == "env":
            self.requirements.secret_variables.add(part.name)
            return str(part)
        return super().value(part, scope)

    def _with_variable_filled(self, part: str | Lookup, scope: Scope) -> str | Lookup:
        """If the part reads a non-secret environment variable, record it and return its value."""
        if isinstance(part, Lookup) and part.root == "env":
            self.requirements.variables[part.name] = super().value(part, scope)
            return os.environ[part.name]
        return part

    def _note_secret_file(self, name: str, line: int) -> Path:
        path, _ = super().locate(name, line)
        self.requirements.secret_files[_name_in_inventory(name, line)] = path
        return path

    def _note_command(self, command: Sequence[Template], scope: Scope) -> None:
        program = self.word(command[0], scope)
        if is_relative_path(program):
            self.locate(program, command[0].line)
        else:
            self.requirements.programs.add(program)
        for argument in command[1:]:
            if _is_private(argument):
                self.text(argument, scope)
            else:
                self._note_argument(self.word(argument, scope), argument.line)

    def _note_argument(self, word: str, line: int) -> None:
        # What a program reads may be secret, even if what it prints is not.
        if os.path.isfile(super().locate(word, line)[0]):  # noqa: PTH113
            self._note_secret_file(word, line)
