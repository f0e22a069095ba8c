"""`fleetdeploy export`: prints the manifests that run a rollout inside Kubernetes."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from fleetdeploy.cli import options as opt
from fleetdeploy.cli.printing import Reply, print_warnings, print_whole
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.fleet import Inventory
from fleetdeploy.model.text import counted

if TYPE_CHECKING:
    from fleetdeploy.export.bundle import Bundle
    from fleetdeploy.export.job_manifests import JobOptions

# Kubernetes limits the name of a Job, which is this name and a digest or a time.
_LONGEST_NAME = 40
_FULL_RIGHTS = "cluster-admin"


def export(
    path: opt.InventoryPath,
    image: Annotated[str, typer.Option(help="An image that holds fleetdeploy and Helm.")],
    shards: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Split the clusters among N pods.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The objects' name. Default: from the inventory's name.")
    ] = None,
    namespace: Annotated[
        str | None, typer.Option(help="Where the pods run. Default: stateNamespace.")
    ] = None,
    cluster_role: Annotated[
        str, typer.Option(metavar="NAME", help="The pod's rights on an inCluster cluster.")
    ] = _FULL_RIGHTS,
    no_fixed_user: Annotated[
        bool,
        typer.Option("--no-fixed-user", help="Let the cluster choose the user, as OpenShift must."),
    ] = False,
    selector: opt.Selector = None,
    target: opt.Targets = None,
    release: opt.Releases = None,
    approve: opt.Approve = None,
    message: opt.Message = None,
) -> None:
    """Print a Job or a CronJob that runs the rollout in Kubernetes."""
    from fleetdeploy.export.bundle import bundle_of
    from fleetdeploy.export.job_manifests import JobOptions, as_yaml
    from fleetdeploy.inventory import waves
    from fleetdeploy.inventory.requirements import read_requirements
    from fleetdeploy.inventory.selection import select

    with Reply():
        inventory, requirements = read_requirements(path)
        selection = opt.selection(selector, target, release)
        selected = select(inventory.targets, selection, may_be_empty=requirements.live)
        # Live namespaces are not known yet, so the selection could reach any cluster.
        reachable = inventory.targets if requirements.live else selected
        clusters = {spec.cluster for spec in reachable}
        flags = opt.as_flags(
            selector=selector, target=target, release=release, approve=approve, message=message
        )
        options = JobOptions(
            name=_default_name(inventory) if name is None else name,
            namespace=inventory.state_namespace if namespace is None else namespace,
            image=image,
            shards=shards,
            cluster_role=cluster_role,
            flags=tuple(flags),
            fixed_user=not no_fixed_user,
        )
        problems = list(_problems(options, len(clusters)))
        configured = inventory.rollout.waves
        planned = waves.assign(inventory.targets, configured) if approve else ()
        problems += waves.approval_problems(approve or (), configured, planned)
        if problems:
            raise InputError(*problems)
        bundle = bundle_of(inventory, requirements)
        text = as_yaml(bundle, options)
    print_warnings(_warnings(bundle, options, approve or []))
    print_whole([text])


def _default_name(inventory: Inventory) -> str:
    name, chart = inventory.name, inventory.chart
    if chart and not name:
        name = chart.short_name
    return re.sub("[^a-z0-9]+", "-", f"fleetdeploy-{name}".lower())[:_LONGEST_NAME].rstrip("-")


def _problems(options: "JobOptions", clusters: int) -> Iterator[Problem]:
    from fleetdeploy.inventory.parse.names import NAMESPACE

    for flag, text, longest in (
        ("--name", options.name, _LONGEST_NAME),
        ("--namespace", options.namespace, NAMESPACE.longest),
    ):
        if not NAMESPACE.allows(text) or len(text) > longest:
            hint = f"{NAMESPACE.advice} It can have {longest} characters."
            yield Problem(f"{flag} {text!r} is not a valid name", hint)
    if not re.fullmatch(r"\w[\w.:/@\[\]-]*", options.image, re.ASCII):
        hint = "Give one such as registry.example.org/fleetdeploy:1."
        yield Problem(f"--image {options.image!r} is not an image's name", hint)
    if not re.fullmatch(r"\w[\w.:-]*", options.cluster_role, re.ASCII):
        hint = "`kubectl get clusterroles` lists them."
        yield Problem(f"--cluster-role {options.cluster_role!r} is not a role's name", hint)
    if options.shards and options.shards > clusters:
        cause = f"--shards {options.shards} is more than the {counted(clusters, 'cluster')}"
        yield Problem(cause, "A shard takes whole clusters, so use fewer.")


def _warnings(bundle: "Bundle", options: "JobOptions", approved: list[str]) -> Iterator[str]:
    inventory, in_cluster = bundle.inventory, bundle.in_cluster
    yield from inventory.warnings
    if in_cluster and options.cluster_role == _FULL_RIGHTS:
        yield (
            f"the service account is bound to cluster-admin, and so is anyone who can start a pod "
            f"in the namespace {options.namespace}. --cluster-role names a narrower role."
        )
    if not in_cluster and options.cluster_role != _FULL_RIGHTS:
        yield "--cluster-role has no effect, as no cluster has `inCluster`."
    for wave in inventory.rollout.waves:
        if wave.approve and wave.name not in approved:
            yield f"a Job fails with exit code 5 at the wave {wave.name}, unless it has --approve."
    if any(cluster.windows for cluster in inventory.clusters):
        yield "a Job does not wait for a window: it fails with exit code 5 if one is closed."
