"""Runs `init` for each source: contexts, installed releases or a helmfile. Raises InputError."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import filter as matching
from functools import cache
from pathlib import Path

import anyio

from fleetdeploy.inventory.parse import names
from fleetdeploy.kube.auth.kubeconfig import resolve
from fleetdeploy.kube.auth.kubeconfig_files import Kubeconfig
from fleetdeploy.migrate import draft, stack_draft
from fleetdeploy.migrate.existing import Address, Notes
from fleetdeploy.migrate.find_releases import FoundReleases, only_name, search
from fleetdeploy.migrate.helmfile import build
from fleetdeploy.migrate.helmfile.releases import Environment, Translation
from fleetdeploy.migrate.new_inventory import NewInventory, checked, namespace_of
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.fleet import Cluster, KubeconfigAccess
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.model.text import counted

_WILDCARD = re.compile(r"[*?]|\[[^\]]+\]")


def from_contexts(new: NewInventory) -> ExitCode:
    """Write an inventory that lists the kubeconfig's contexts."""
    accesses = new.accesses()
    if new.given.repo and not new.given.chart:
        raise InputError(Problem("--repo needs the chart's name", "Add --chart NAME."))
    listed: dict[str, list[str]] = {}
    owners: dict[tuple[str, str], str] = {}
    for access, default in accesses.items():
        # Contexts with one server are one cluster. One that cannot be read stands for itself.
        context = server = access.context
        with suppress(InputError):
            server = resolve(access).server
        for namespace in new.namespaces or [default]:
            first = owners.setdefault((server, namespace), context)
            if first == context:
                listed.setdefault(context, []).append(namespace)
            else:
                new.tell("warning", f"{context}/{namespace} is left out: it is {first}'s too")
    new.write(draft.from_contexts(new.given, listed))
    new.conclude(list(owners.values()), *_about_placeholder(new.given))
    return ExitCode.OK


def from_releases(new: NewInventory, patterns: Sequence[str]) -> ExitCode:
    """Write an inventory for the installed releases whose names match."""
    clusters = [Cluster(access.context, access) for access in new.accesses()]
    for pattern in patterns:
        # A letter stands in for each wildcard. `checked` then raises, quoting the pattern itself.
        if not names.RELEASE.allows(_WILDCARD.sub("a", pattern)):
            checked(names.RELEASE, pattern)
    result = anyio.run(search, clusters, patterns, new.namespaces, new.masker.add)
    for gap in result.gaps:
        new.tell("error", str(gap))
    found = result.releases
    found_names = {release.name for release in found}
    missing = " or ".join(pattern for pattern in patterns if not matching(found_names, pattern))
    if missing:
        if result.gaps:
            new.tell("error", f"found no release named {missing}, so nothing was written")
            return ExitCode.FAILED
        cause = f"there is no release named {missing} on {counted(len(clusters), 'cluster')}"
        raise InputError(Problem(cause, "`helm list --all-namespaces` shows the names."))

    gaps = [new.masker.text(gap.cause) for gap in result.gaps]
    if only_name(patterns):
        text, owed = draft.from_release(new.given, found, gaps)
        remarks, advice = result.remarks, _about_placeholder(new.given)
    else:
        notes, advice = _notes_on(result, gaps, new.given), []
        releases = stack_draft.with_charts(new.given, found)
        text, owed = stack_draft.from_releases(replace(new.given, name=new.name), releases, notes)
        remarks = notes.remarks
    new.write(text)
    for remark in remarks:
        new.tell("warning", remark)
    new.conclude([release.context for release in found], *advice)
    new.ask_for(owed)
    return ExitCode.FAILED if gaps else ExitCode.OK


def from_helmfile(new: NewInventory, file: Path, chosen: Sequence[str]) -> ExitCode:
    """Write a stack for a helmfile. Each of `chosen` is an environment, or `NAME=CONTEXT`."""

    @cache
    def locate(context: str, namespace: str) -> tuple[str, str]:
        context = context or Kubeconfig(new.kubeconfigs).current_context()
        access = KubeconfigAccess(context, new.kubeconfigs)
        return context, namespace or namespace_of(access)

    def wanted(address: Address) -> bool:
        context, namespace, _ = address
        in_context = not new.contexts or context in new.contexts
        return in_context and (not new.namespaces or namespace in new.namespaces)

    environments = _environments(chosen)
    translation = Translation(new.file, locate, wanted)
    for environment in environments:
        translation.add(environment, build.states(file, environment.name))
    releases = translation.releases()
    notes = translation.notes
    if not releases:
        problems = [Problem(note) for note in (*notes.gaps, *notes.remarks)]
        last = Problem(f"{file} has no release to carry over", "Check --environment.")
        raise InputError(*problems, last)

    # Inventories of single environments must not take each other's releases for orphans.
    suffix = environments[0].name if len(environments) == 1 else None
    given = replace(new.given, name=draft.as_name(f"{new.name[:40]}-{suffix or ''}"))
    text, owed = stack_draft.from_releases(given, releases, notes, translation.secrets)
    new.write(text)
    for level, lines in (("error", notes.gaps), ("warning", notes.remarks)):
        for line in lines:
            new.tell(level, line)
    new.conclude([release.context for release in releases])
    new.ask_for(owed)
    return ExitCode.FAILED if notes.gaps else ExitCode.OK


def _environments(chosen: Sequence[str]) -> list[Environment]:
    found = []
    for text in dict.fromkeys(chosen):
        name, _, context = text.partition("=")
        if not name:
            raise InputError(Problem("--environment has no name", "Write NAME or NAME=CONTEXT."))
        found.append(Environment(name, context))
    return found or [Environment(os.environ.get("HELMFILE_ENVIRONMENT"))]


def _notes_on(result: FoundReleases, gaps: Sequence[str], given: draft.Given) -> Notes:
    notes = Notes()
    for gap in gaps:
        notes.gap(None, gap)
    for remark in result.remarks:
        notes.remark(None, remark)
    notes.remark(None, "Helm records no order between releases: add `needs` where it matters")
    if not given.has_chart:
        where = f"change it, or put the charts in {draft.PLACEHOLDER_FOLDER}"
        notes.remark(None, f"each `chart` is a placeholder: {where}")
    return notes


def _about_placeholder(given: draft.Given) -> list[str]:
    advice = f"Its `chart` is a placeholder: change it, or put one at {draft.PLACEHOLDER}."
    return [] if given.has_chart else [advice]
