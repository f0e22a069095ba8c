"""Turns the values of existing releases into inventory layers that hold no secret."""

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fleetdeploy.inventory.parse.expressions import OPENING
from fleetdeploy.masking import likely_secrets
from fleetdeploy.masking.likely_secrets import KeyPath, Reference
from fleetdeploy.migrate.existing import Release
from fleetdeploy.model.fleet import DEFAULT_DRIVER
from fleetdeploy.model.objects import Json

NAMESPACE = f"{OPENING} namespace }}}}"

_LONGEST_NAME = 200
_SECRET_USE = f"{OPENING} secrets."


@dataclass(frozen=True, slots=True)
class Owed:
    """A secret that the user must supply, and one release that holds it today."""

    variable: str
    holder: Release
    path: KeyPath
    value: str | int = field(repr=False)

    @property
    def is_number(self) -> bool:
        """Whether Helm has stored it as a number, although a secret is always text."""
        return isinstance(self.value, int)


def layers(
    prefix: str,
    releases: Sequence[Release],
    known_secrets: Collection[str] = (),
    taken_variables: Collection[str] = (),
) -> tuple[list[Json], list[Owed]]:
    """Return a complete layer for each release, and the secrets that were taken out.

    `prefix` starts the names of the variables.
    """
    secrets = likely_secrets.find([release.values for release in releases], known_secrets)
    holders: dict[KeyPath, dict[str | int, list[Release]]] = defaultdict(dict)
    for release, held in zip(releases, secrets, strict=True):
        for path, value in held.items():
            holders[path].setdefault(value, []).append(release)

    names: dict[KeyPath, str] = {}
    sources: dict[tuple[KeyPath, str | int], Json] = {}
    owed: list[Owed] = []
    taken = set(taken_variables)
    for path, by_value in holders.items():
        names[path] = unused(_identifier(*path) or "secret", names.values())
        for value, (first, *others) in by_value.items():
            if isinstance(value, Reference):
                sources[path, value] = vals_source(value)
                continue
            # If the releases have different values, the variable is named after this value's
            # context, and after its namespace too if only one release has it.
            suffix = []
            if len(by_value) > 1:
                suffix = [first.context] if others else [first.context, first.namespace]
            # The name of a variable cannot start with a digit.
            wanted = re.sub(r"^(?=\d)", "_", _identifier(prefix, *path, *suffix).upper())
            variable = unused(wanted, taken)
            taken.add(variable)
            sources[path, value] = {"env": variable}
            owed.append(Owed(variable, first, path, value))

    def layer(release: Release, own: dict[KeyPath, str | int]) -> Json:
        defined = {names[path]: sources[path, value] for path, value in own.items()}
        values = as_written(release.values, {path: names[path] for path in own})
        return filled({"chartVersion": release.chart_version, "secrets": defined, "values": values})

    return list(map(layer, releases, secrets)), owed


def filled(mapping: Json) -> Json:
    """Return a mapping without its empty values."""
    return {name: value for name, value in mapping.items() if value}


def secret_use(name: str) -> str:
    """Return the expression that looks up a secret."""
    return f"{_SECRET_USE}{name} }}}}"


def vals_source(reference: Reference) -> Json:
    """Return the source of a secret that vals fetches."""
    return {"command": ["vals", "get", literal(reference)]}


def literal(text: str) -> str:
    """Escape a text, so that an inventory does not take it for an expression."""
    return text.replace(OPENING, f"${OPENING}")


def uses_secret(value: Any) -> bool:
    """Say whether a value looks up a secret, which every target below it must then define."""
    return _SECRET_USE in str(value)


def unused(name: str, taken: Collection[str]) -> str:
    """Return a name, with a number added if it is taken."""
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def _identifier(*parts: str | int) -> str:
    return "_".join(re.findall(r"[A-Za-z0-9]+", " ".join(map(str, parts))))[:_LONGEST_NAME]


def as_written(value: Any, secrets: Mapping[KeyPath, str], path: KeyPath = ()) -> Any:
    """Escape data for an inventory, and replace each path in `secrets` with that secret's use."""
    if path in secrets:
        return secret_use(secrets[path])
    if isinstance(value, dict):
        return {literal(k): as_written(item, secrets, (*path, k)) for k, item in value.items()}
    if isinstance(value, list):
        return [as_written(item, secrets, (*path, i)) for i, item in enumerate(value)]
    return literal(value) if isinstance(value, str) else value


def export_line(owed: Owed, helm: str, kubeconfig: Path | None) -> str:
    """Return a line of shell that reads a secret from its release into its variable."""
    holder, name = owed.holder, owed.variable
    command = [helm, "get", "all", holder.name, f"--kube-context={holder.context}"]
    command += [f"--kubeconfig={kubeconfig}"] if kubeconfig else []
    command += [f"--namespace={holder.namespace}", f"--revision={holder.revision}"]
    # Unlike `helm get values`, this can pick out one value with no other program.
    command += ["--template", _template(owed)]
    fetch = shlex.join(command)
    if holder.driver != DEFAULT_DRIVER:
        fetch = f"HELM_DRIVER={holder.driver} {fetch}"
    if str(owed.value).endswith("\n"):
        # The shell drops the final newlines of what it captures.
        return f'{name}="$({fetch}; echo .)"; export {name}="${{{name}%.}}"'
    return f'export {name}="$({fetch})"'


def _template(owed: Owed) -> str:
    steps = " ".join(json.dumps(step, ensure_ascii=False) for step in owed.path)
    # Go would print a million as 1e+06.
    whole = ' | printf "%.0f"' if owed.is_number else ""
    return f"{{{{index .Release.Config {steps}{whole}}}}}"
