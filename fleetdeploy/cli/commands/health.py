"""`fleetdeploy health`: judges saved objects, as a way to try `health.rules`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fleetdeploy.cli.options import Output, OutputFormat
from fleetdeploy.cli.printing import Reply
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.fleet import HealthRule
from fleetdeploy.model.objects import Json
from fleetdeploy.model.outcome import ExitCode

if TYPE_CHECKING:
    from fleetdeploy.output.listings import Judged


def health(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="YAML or JSON from kubectl. - is standard input."),
    ],
    inventory: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Use this inventory's health.rules.", readable=False),
    ] = None,
    output: Output = OutputFormat.AUTO,
) -> None:
    """Judge the health of saved objects, with no cluster."""
    from fleetdeploy.inventory.includes import read_health_rules
    from fleetdeploy.inventory.saved_objects import read_objects
    from fleetdeploy.output.listings import describe_health, health_lines

    with Reply("health", output, "objects") as reply:
        rules = read_health_rules(inventory) if inventory else ()
        judged = [_judge(saved, rules) for saved in read_objects(files, sys.stdin.buffer)]
    code = ExitCode.FAILED if any(reading.reason for _, reading in judged) else ExitCode.OK
    reply.listing(map(describe_health, judged), health_lines(judged), code)
    raise typer.Exit(code)


def _judge(obj: Json, rules: Sequence[HealthRule]) -> "Judged":
    from fleetdeploy.health.readiness import read_saved, reference

    ref = reference(obj)
    try:
        return ref, read_saved(obj, rules)
    except (AttributeError, TypeError, ValueError, OverflowError):
        # The rules for built-in kinds assume the API server's schema, which a file may violate.
        cause = f"{ref} has a field of the wrong type"
        raise InputError(Problem(cause, "Save it again with `kubectl get -o yaml`.")) from None
