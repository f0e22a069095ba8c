"""`fleetdeploy template`: prints the rendered manifests, for policy tools."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from fleetdeploy.cli import options as opt
from fleetdeploy.cli.printing import Reply, print_whole
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.options import Offline
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.model.text import counted, listed
from fleetdeploy.output import logs
from fleetdeploy.output.pipe import say_lines

OutputDir = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Write a file for each target there, and print nothing."),
]
ShowSecrets = Annotated[
    bool,
    typer.Option("--show-secrets", help="Mask nothing. Files are then readable only by you."),
]
WithoutClusters = Annotated[
    bool, typer.Option("--offline", help="Ask no cluster, and render each target as an install.")
]
KubeVersion = Annotated[
    str | None,
    typer.Option(metavar="VERSION", help="With --offline, the Kubernetes version that charts see."),
]
ApiVersions = Annotated[
    list[str] | None,
    typer.Option(metavar="API", help="With --offline, an API that charts see. Can be repeated."),
]


def template(
    inventory: opt.InventoryPath,
    selector: opt.Selector = None,
    target: opt.Targets = None,
    release: opt.Releases = None,
    shard: opt.ShardOf = None,
    output_dir: OutputDir = None,
    show_secrets: ShowSecrets = False,
    offline: WithoutClusters = False,
    kube_version: KubeVersion = None,
    api_versions: ApiVersions = None,
    log_level: opt.LogLevel = opt.Level.WARNING,
    log_format: opt.LogFormat = opt.LogStyle.CONSOLE,
    log_file: opt.LogFile = None,
) -> None:
    """Print the manifests that run would apply, for policy tools."""
    from fleetdeploy.inventory.selection import parse_shard
    from fleetdeploy.operations.template import render_selected
    from fleetdeploy.output import manifests
    from fleetdeploy.system import limits

    capabilities = Offline(kube_version or "", tuple(api_versions or ()))
    with Reply() as reply:
        masker = reply.masker
        logs.configure(log_level, log_format, log_file, masker.text)
        if not offline and capabilities != Offline():
            cause = "--kube-version and --api-versions stand in for a cluster's own answers"
            raise InputError(Problem(cause, "Add --offline, or leave them out."))
        selection = opt.selection(selector, target, release)
        selection = replace(selection, shard=None if shard is None else parse_shard(shard))
        try:
            renders, warnings = render_selected(
                inventory, selection, masker, capabilities if offline else None
            )
        except InputError:
            raise
        except Exception as error:
            reply.errors([masker.deep(limits.problem_of(error))], ExitCode.FAILED)
            raise typer.Exit(ExitCode.FAILED) from None

        say_lines(manifests.warning_lines(warnings, renders, masker))
        # Print nothing, because incomplete manifests could pass a policy check that the whole fleet
        # would fail.
        if failures := manifests.failure_report(renders, masker):
            say_lines([*failures, "", "No manifests are given, as some are missing."])
            raise typer.Exit(ExitCode.BLOCKED)
        # The targets of a chart repeat the same long strings, so masking is cached. That is safe
        # because no more secrets will be added.
        mask = None if show_secrets else cache(masker.text)
        if output_dir is None:
            print_whole(manifests.stream(rendered, mask) for rendered in renders)
            return
        files = {
            manifests.path_of(output_dir, rendered.target): manifests.stream(rendered, mask)
            for rendered in renders
        }
        manifests.save(files, private=show_secrets)
        if old := manifests.left_over(output_dir, files):
            say_lines([f"warning: these are from an earlier time, and stay: {listed(old)}"])
        say_lines([f"Wrote {counted(len(files), 'file')} in {output_dir}."])
