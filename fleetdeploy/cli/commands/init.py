"""`fleetdeploy init`: a first inventory, from a kubeconfig, existing releases or a helmfile."""

from pathlib import Path
from typing import Annotated

import typer

from fleetdeploy.cli.printing import Reply
from fleetdeploy.model.errors import InputError, Problem


def init(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="The inventory to write. It must not exist.")
    ] = Path("inventory.yaml"),
    from_release: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Describe the Helm releases of this name or glob as they are. Can be repeated.",
        ),
    ] = None,
    from_helmfile: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Describe this helmfile's releases. Runs helmfile."),
    ] = None,
    environment: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="An environment of the helmfile, which becomes the label `env`. NAME=CONTEXT "
            "also gives its context, if the helmfile does not. Can be repeated.",
        ),
    ] = None,
    context: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this kubeconfig context. Can be repeated."),
    ] = None,
    namespace: Annotated[
        list[str] | None,
        typer.Option(
            "--namespace",
            "-n",
            metavar="NAME",
            help="A namespace to list, or the only one to describe. Can be repeated.",
        ),
    ] = None,
    chart: Annotated[
        str | None,
        typer.Option(
            "--chart", metavar="CHART", help="A folder, a .tgz, a URL, oci://... or alias/name."
        ),
    ] = None,
    repo: Annotated[
        str | None, typer.Option(metavar="URL", help="The repository that has the chart.")
    ] = None,
    kubeconfig: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Read this kubeconfig, and name it in the inventory."),
    ] = None,
) -> None:
    """Write a first inventory, from contexts, releases or a helmfile."""
    from fleetdeploy.migrate import sources
    from fleetdeploy.migrate.new_inventory import NewInventory

    with Reply():
        if environment and not from_helmfile:
            raise InputError(Problem("--environment is a helmfile's", "Add --from-helmfile FILE."))
        if from_helmfile and (from_release or chart or repo):
            cause = "--from-helmfile does not go with --from-release, --chart or --repo"
            raise InputError(Problem(cause, "Leave them out: the helmfile has all of that."))
        new = NewInventory(
            file,
            contexts=context or (),
            namespaces=namespace or (),
            chart=chart,
            repo=repo,
            kubeconfig=kubeconfig,
        )
        if from_helmfile:
            code = sources.from_helmfile(new, from_helmfile, environment or ())
        elif from_release:
            code = sources.from_releases(new, list(dict.fromkeys(from_release)))
        else:
            code = sources.from_contexts(new)
    raise typer.Exit(code)
