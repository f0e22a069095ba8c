"""Runs `helmfile build`, and finds the files that a helmfile names."""

import glob
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from fleetdeploy.masking.likely_secrets import Reference
from fleetdeploy.migrate.draft import relative
from fleetdeploy.migrate.draft_values import literal
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.objects import Json
from fleetdeploy.objects import helm_yaml
from fleetdeploy.objects.conditions import section
from fleetdeploy.objects.fields import value_at
from fleetdeploy.system import processes

_TIMEOUT = 600
_MOST_OUTPUT = 64 * processes.MIB

_HEADING = re.compile(r"^---\n#  Source: (.+)\n", re.M)

REFERENCE = re.compile(r"ref\+\w+://")
_RELATIVE_REFERENCE = re.compile(r"(ref\+(?:file|sops|tfstate)://)([^/?#+][^?#+]*)")

Identity = tuple[str | None, ...]


@dataclass(frozen=True, slots=True)
class State:
    """One file of a helmfile, after its templating."""

    file: Path
    listed: Json = field(repr=False)
    """The output of `helmfile build` for this file, in which values files appear by name."""
    embedded: Mapping[Identity, Json] = field(default_factory=dict, repr=False)
    """The enabled releases from `--embed-values`, with each values file's content inlined."""

    @property
    def releases(self) -> list[Json]:
        """Its releases, including those that are disabled."""
        return list(self.listed.get("releases") or ())

    @property
    def repositories(self) -> list[Json]:
        """The chart repositories that it defines."""
        return list(self.listed.get("repositories") or ())

    @property
    def environment(self) -> Any:
        """The values that its templates see."""
        return self.listed.get("renderedvalues")

    def settings_of(self, environment: str) -> Json:
        """Return an environment's entry under `environments`."""
        return section(self.listed, "environments", environment)

    def why_disabled(self, release: Json) -> str | None:
        """Say why `helmfile sync` would not install a release, if it would not."""
        if release.get("installed") is False:
            return "left out, and not uninstalled: `installed` is false"
        condition = release.get("condition") or "true"
        value = value_at(self.environment, tuple(condition.split(".")))
        if value is True or condition.lower() == "true":
            return None
        return "left out: its `condition` is false"


def identity(release: Json) -> Identity:
    """Return a release's context, namespace and name, as its file gives them."""
    return release.get("kubeContext"), release.get("namespace"), release.get("name")


def states(file: Path, environment: str | None) -> list[State]:
    """Run helmfile for one environment, and return each file that it reads. Raises InputError."""
    if not os.path.lexists(file):
        raise InputError(Problem(f"there is no helmfile at {file}", "Name its file or folder."))
    command = ["helmfile", f"--file={file}", "build"]
    if environment:
        command.append(f"--environment={environment}")
    listed = _read(command, _run(command))
    if all(state.why_disabled(release) for state in listed for release in state.releases):
        return listed

    command += ["--embed-values", *_selectors(listed)]
    result = _run(command)
    repeats_key = bool(result.failure) and "already defined" in result.stderr
    if repeats_key:
        # Helm lets a values file repeat a key, and so does helmfile's older YAML library.
        result = _run(command, HELMFILE_GO_YAML_V3="false")
        if result.failure:
            raise _repeated_key(command)
    embedded = _read(command, result)

    if [state.file for state in listed] != [state.file for state in embedded]:
        raise _releases_changed()
    pairs = list(zip(listed, embedded, strict=True))
    if repeats_key and any(state.environment != other.environment for state, other in pairs):
        raise _repeated_key(command)
    return [_with_contents(state, other) for state, other in pairs]


def _with_contents(state: State, embedded: State) -> State:
    contents = {identity(release): release for release in embedded.releases}
    for release in state.releases:
        if identity(release) not in contents and not state.why_disabled(release):
            raise _releases_changed()
    return replace(state, embedded=contents)


def _selectors(listed: Sequence[State]) -> list[str]:
    """Return `--selector` flags that skip disabled releases, whose templates may not render."""
    disabled, enabled = set(), []
    for state in listed:
        for release in state.releases:
            if state.why_disabled(release):
                disabled.add(release.get("name"))
            else:
                enabled.append(release)
    if not disabled:
        return []
    selectors = [",".join(sorted(f"name!={name}" for name in disabled))]
    # Selectors are alternatives, so these bring back enabled releases that have such a name.
    for release in enabled:
        if release.get("name") in disabled:
            terms = [f"{key}={release[key]}" for key in ("name", "namespace") if release.get(key)]
            selectors.append(",".join(terms))
    return [f"--selector={selector}" for selector in selectors]


def _run(command: list[str], **variables: str) -> processes.Result:
    program = processes.Program(
        command,
        env={**os.environ, "HELMFILE_UPGRADE_NOTICE_DISABLED": "true", **variables},
        timeout=_TIMEOUT,
        max_output=_MOST_OUTPUT,
        on_terminal=True,
    )
    try:
        return processes.run_blocking(program)
    except processes.StartError as error:
        hint = "Put it on the PATH, or describe what is installed with --from-release."
        raise InputError(Problem(f"cannot start helmfile: {error}", hint)) from None


def _read(command: list[str], result: processes.Result) -> list[State]:
    if result.failure:
        raise _failed(command, result.failure)
    _, *parts = _HEADING.split(result.stdout.decode(errors="replace"))
    try:
        documents = [helm_yaml.load(text) for text in parts[1::2]]
    except yaml.YAMLError:
        documents = []
    if not documents or not all(isinstance(document, dict) for document in documents):
        raise _failed(command, "printed no releases that can be read")
    return list(map(State, map(Path, parts[::2]), documents))


def _releases_changed() -> InputError:
    cause = "helmfile gave other releases when it was asked again"
    return InputError(Problem(cause, "Take what is random out of their names."))


def _repeated_key(command: list[str]) -> InputError:
    cause = "a values file repeats a key, and helmfile cannot allow that for this environment"
    return InputError(Problem(cause, f"Remove the repeated key. `{shlex.join(command)}` names it."))


def _failed(command: list[str], how: str) -> InputError:
    hint = "Run it to see why. Its output may hold secrets, and is not shown."
    return InputError(Problem(f"`{shlex.join(command)}` {how}", hint))


class LeftOutError(Exception):
    """Says why a release cannot be in the inventory."""


@dataclass(frozen=True, slots=True)
class Folder:
    """The folder of one file of a helmfile, from which its paths start."""

    path: Path
    inventory: Path

    def find(self, name: str) -> Path | None:
        """Return the file of this name. helmfile also takes a glob that matches one file."""
        matches = glob.glob(name, root_dir=self.path)  # noqa: PTH207
        return self.path / min(matches) if matches else None

    def read(self, name: str) -> str | None:
        """Return the text of a file, or None if it cannot be read."""
        with suppress(OSError):
            if path := self.find(name):
                return path.read_bytes().decode(errors="replace")
        return None

    def written(self, name: str | Path) -> str:
        """Return a path as the inventory writes it: from its own folder, and escaped."""
        kept = os.path.isabs(name) or str(name).startswith("~")  # noqa: PTH117
        return literal(str(name) if kept else relative(self.path / name, self.inventory))

    def entry(self, path: Path) -> str:
        """Return a file's path for `valuesFiles`, escaped so that it is not read as a glob."""
        return glob.escape(self.written(os.path.relpath(path, self.path)))

    def reference(self, text: str) -> Reference:
        """Make the paths in a `ref+` address start from the inventory, where vals will run."""

        def moved(found: re.Match[str]) -> str:
            return found[1] + relative(self.path / found[2], self.inventory).removeprefix("./")

        return Reference(_RELATIVE_REFERENCE.sub(moved, text))


def is_template(name: str) -> bool:
    """Say whether helmfile renders a file of this name before it uses it."""
    return name.endswith(".gotmpl")


def is_remote(name: str) -> bool:
    """Say whether helmfile downloads a file of this name."""
    return "://" in name or "::" in name
