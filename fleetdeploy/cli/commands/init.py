"""`fleetdeploy init`: a first inventory, from a kubeconfig or from existing releases."""

from pathlib import Path
from typing import Annotated

import typer

from fleetdeploy.cli.failing import clear_errors


def init(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="The inventory to write. It must not exist.")
    ] = Path("inventory.yaml"),
    from_release: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Describe the Helm releases of this name as they are."),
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
            help="A namespace to list, or with --from-release to search. Can be repeated.",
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
        Path | None, typer.Option(metavar="FILE", help="Instead of $KUBECONFIG or ~/.kube/config.")
    ] = None,
) -> None:
    """Write a first inventory, from contexts or existing releases."""
    from fleetdeploy.cli.drafting import Drafting

    with clear_errors():
        drafting = Drafting(file, context or (), namespace or (), chart, repo, kubeconfig)
        code = drafting.from_contexts() if from_release is None else drafting.adopt(from_release)
    raise typer.Exit(code)
