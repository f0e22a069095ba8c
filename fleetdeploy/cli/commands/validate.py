"""`fleetdeploy validate` and `fleetdeploy schema`, which need no cluster."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, replace
from typing import Annotated

import typer

from fleetdeploy.cli import options
from fleetdeploy.cli.options import Level, LogStyle, OutputFormat
from fleetdeploy.cli.printing import Reply, print_warnings, print_whole
from fleetdeploy.masking.masker import masked_data
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.fleet import Cluster, Target
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.model.text import counted, printable
from fleetdeploy.objects import helm_yaml
from fleetdeploy.output import logs
from fleetdeploy.output.pipe import show, show_lines

ShowValues = Annotated[
    str | None,
    typer.Option(metavar="TARGET", help="Print one target's merged values, with secrets masked."),
]


def validate(
    path: options.InventoryPath,
    selector: options.Selector = None,
    globs: options.Targets = None,
    release: options.Releases = None,
    show_values: ShowValues = None,
    no_secrets: Annotated[
        bool, typer.Option("--no-secrets", help="Read no secret, and check everything else.")
    ] = False,
    no_commands: Annotated[
        bool,
        typer.Option(
            "--no-commands", help="Read no secret, and run no program that the inventory names."
        ),
    ] = False,
    output: options.Output = OutputFormat.AUTO,
    log_level: options.LogLevel = Level.WARNING,
    log_format: options.LogFormat = LogStyle.CONSOLE,
    log_file: options.LogFile = None,
) -> None:
    """Check an inventory and list its targets, without a cluster."""
    from fleetdeploy.inventory.resolve.demand import NO_COMMANDS, NO_SECRETS, Demand
    from fleetdeploy.inventory.selection import select
    from fleetdeploy.inventory.source import read
    from fleetdeploy.masking.former_secrets import undeclared
    from fleetdeploy.output import listings

    with Reply("validate", output, "warnings") as reply:
        masker = reply.masker
        logs.configure(log_level, log_format, log_file, masker.text)
        if (no_secrets or no_commands) and show_values is not None:
            flag = "--no-secrets" if no_secrets else "--no-commands"
            cause = f"--show-values needs the secrets that {flag} leaves out"
            raise InputError(Problem(cause, "Pass only one of them."))
        selection = options.selection(selector, globs, release)
        shown = selection if show_values is None else replace(selection, globs=(show_values,))
        demand = NO_SECRETS if no_secrets else Demand(shown)
        source = read(path, NO_COMMANDS if no_commands else demand)
        inventory = source.inventory()
        masker.add(inventory.secrets)
        if twins := source.listed_twice(inventory.targets, dict(_endpoints(inventory.clusters))):
            raise InputError(*twins)
        targets = select(inventory.targets, selection)
        if show_values is not None:
            targets = _only_one(select(targets, shown))

    warnings = [masker.text(warning) for warning in inventory.warnings]
    entries = [listings.describe_listed(target, masker.text) for target in targets]
    if show_values is not None:
        merged = helm_yaml.values_of(targets[0].values)
        masker.add(undeclared(merged))
        entries[0]["values"] = masked_data(merged, masker.text)
    if output.is_json:
        reply.document(ExitCode.OK, targets=entries, warnings=warnings)
        return
    print_warnings(warnings)
    if show_values is not None:
        show(printable(helm_yaml.dump(entries[0]["values"])))
    else:
        clusters = counted(len({target.cluster for target in targets}), "cluster")
        verdict = f"{path} is valid: {counted(len(targets), 'target')} on {clusters}."
        show_lines([*listings.target_lines(entries), verdict])


def _endpoints(clusters: Sequence[Cluster]) -> Iterator[tuple[str, str]]:
    """Yield each cluster's name, with a text that is equal for those that are reached alike.

    The address is not enough, because a gateway such as Teleport picks the cluster by the login.
    """
    from fleetdeploy.kube.auth.kubeconfig import resolve

    for cluster in clusters:
        # An inventory is also checked where there is no kubeconfig, as in a pull request.
        with suppress(InputError):
            yield cluster.name, repr(astuple(resolve(cluster.access)))


def _only_one(targets: tuple[Target, ...]) -> tuple[Target, ...]:
    if len(targets) > 1:
        cause = f"--show-values matches {len(targets)} targets"
        raise InputError(Problem(cause, f"Name one, such as {targets[0].id}."))
    return targets


def schema() -> None:
    """Print the JSON Schema of an inventory, for editors."""
    from fleetdeploy.inventory.schema.spec import json_schema

    print_whole([json.dumps(json_schema(), indent=2), "\n"])
