"""Carries over what a helmfile does to a render: its post-renderer and its patches."""

import os
import platform
import re
import shutil
import string
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from fleetdeploy.masking import likely_secrets
from fleetdeploy.migrate.draft_values import as_written, literal
from fleetdeploy.migrate.existing import Notes
from fleetdeploy.migrate.helmfile.build import Folder, is_template
from fleetdeploy.migrate.helmfile.fetched_secrets import has_reference
from fleetdeploy.model.objects import SECRETS, Json
from fleetdeploy.objects import helm_yaml
from fleetdeploy.objects.conditions import mappings, section
from fleetdeploy.objects.merge import DIRECTIVE
from fleetdeploy.system import processes

_GO_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_PLAIN_NAME = re.compile(r"[\w.:-]*")
_TARGET_KEYS = {"group", "version", "kind", "name", "namespace"}

Plugins = dict[str, tuple[Path, Json]]


def post_renderer(
    release: Json, plugins: Plugins, folder: Folder, subject: str, notes: Notes
) -> list[str]:
    """Return the command of a release's post-renderer. Under Helm 4 that is a plugin's command."""
    name = release["postRenderer"]
    arguments = [literal(word) for word in release.get("postRendererArgs") or () if word]
    # Under Helm 4, helmfile turns a script's name into a plugin's name by dropping the suffix.
    plugin_name = Path(name).stem if name.endswith((".sh", ".bash")) else name
    if plugin_name not in plugins:
        if "/" not in name and not shutil.which(name):
            notes.gap(subject, f"its `postRenderer` {name} is no program or Helm plugin here")
        return [folder.written(name) if "/" in name else name, *arguments]

    home, plugin = plugins[plugin_name]
    command = _plugin_command(plugin, home)
    if not command:
        notes.gap(subject, f"`postRenderer` is not carried over: the plugin {name} has no command")
        return []
    if any(str(home) in word for word in command):
        notes.remark(subject, f"its post-renderer is in {home}: copy it for other machines")
        # A plugin's script finds its other files by this variable.
        command = ["env", f"HELM_PLUGIN_DIR={home}", *command]
    return [*map(literal, command), *arguments]


def installed_plugins(helm: str) -> Plugins:
    """Return the folder and the description of each installed post-renderer plugin, by name."""
    program = processes.Program([helm, "env", "HELM_PLUGINS"], timeout=30, max_output=processes.MIB)
    try:
        folders = os.fsdecode(processes.run_blocking(program).stdout).strip()
    except processes.StartError:
        return {}
    found = {}
    for folder in filter(None, folders.split(os.pathsep)):
        for file in Path(folder).absolute().glob("*/plugin.yaml"):
            with suppress(OSError, yaml.YAMLError):
                plugin = helm_yaml.load(file.read_bytes())
                if isinstance(plugin, dict) and plugin.get("type") == "postrenderer/v1":
                    found[str(plugin.get("name"))] = file.parent, plugin
    return found


def _plugin_command(plugin: Json, home: Path) -> list[str]:
    """Return what Helm would run on this machine, or nothing for a WebAssembly plugin."""
    architecture = _GO_ARCHITECTURES.get(platform.machine(), platform.machine())
    commands = {
        (str(entry.get("os") or "").lower(), str(entry.get("arch") or "").lower()): entry
        for entry in reversed(mappings(section(plugin, "runtimeConfig").get("platformCommand")))
    }
    # Other variables stay out of the inventory, as they may hold secrets.
    variables = {"HELM_PLUGIN_DIR": home, "HELM_PLUGIN_NAME": plugin["name"], "HELM_BIN": "helm"}
    for machine in ((sys.platform, architecture), (sys.platform, ""), ("", "")):
        if entry := commands.get(machine):
            words = [*str(entry.get("command", "")).split(), *map(str, entry.get("args") or ())]
            return [string.Template(word).safe_substitute(variables) for word in words]
    return []


class _UnfitError(Exception):
    """Says why a patch cannot be in the inventory."""


def patches(
    release: Json, folder: Folder, secrets: Collection[str], subject: str, notes: Notes
) -> list[Json]:
    """Return a release's patches as entries of `patches`. JSON patches come first."""
    found = []
    for key, convert in (("jsonPatches", _json_patch), ("strategicMergePatches", _strategic_patch)):
        for entry in release.get(key) or ():
            try:
                converted = list(map(convert, _documents(entry, folder)))
                if any(_may_hold_a_secret(patch, secrets) for patch in converted):
                    raise _UnfitError("it may hold a secret")
                found += converted
            except _UnfitError as reason:
                notes.gap(subject, f"one of its `{key}` is not carried over: {reason}")
    return found


def _documents(entry: Any, folder: Folder) -> Iterator[Json]:
    if isinstance(entry, dict):
        yield entry
        return
    text = None if is_template(str(entry)) else folder.read(str(entry))
    if text is None:
        raise _UnfitError(f"{entry} is not a plain file on this machine")
    try:
        yield from helm_yaml.values_documents(text.encode())
    except yaml.YAMLError:
        raise _UnfitError(f"{entry} does not hold patches") from None


def _json_patch(document: Json) -> Json:
    target, operations = section(document, "target"), document.get("patch")
    if not isinstance(operations, list):
        raise _UnfitError("its `patch` is not a list")
    return _entry(target, operations)


def _strategic_patch(document: Json) -> Json:
    if DIRECTIVE in document:
        raise _UnfitError("it deletes or replaces a whole object")
    metadata = dict(section(document, "metadata"))
    target = {"kind": document.get("kind"), "name": metadata.pop("name", None)}
    metadata.pop("namespace", None)
    body = {k: v for k, v in document.items() if k not in ("apiVersion", "kind", "metadata")}
    if metadata:
        body = {"metadata": metadata, **body}
    return _entry(target, body)


def _may_hold_a_secret(entry: Json, known: Collection[str]) -> bool:
    documents = [entry["patch"]]
    if isinstance(entry["patch"], list):
        # Use the last segment of each operation's path as the key, since keys suggest secrets.
        documents = [
            {str(operation.get("path")).rpartition("/")[2]: operation.get("value")}
            for operation in mappings(entry["patch"])
        ]
    if entry["target"]["kind"] == SECRETS.kind or has_reference(documents):
        return True
    return any(likely_secrets.find(documents, known))


def _entry(target: Json, patch: Json | list[Any]) -> Json:
    kind, name = target.get("kind"), str(target.get("name") or "")
    if not kind or target.keys() - _TARGET_KEYS or not _PLAIN_NAME.fullmatch(name):
        raise _UnfitError("its target is not a kind with a plain name")
    if not patch:
        raise _UnfitError("it is empty")
    chosen = {"kind": kind, "name": name} if name else {"kind": kind}
    return {"target": chosen, "patch": as_written(patch, {})}
