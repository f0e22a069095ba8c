"""`fleetdeploy doctor`: checks Helm, and the access and rights on each cluster."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import anyio
import typer

from fleetdeploy.cli import options as opt
from fleetdeploy.cli.printing import Reply
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.output import logs
from fleetdeploy.output.pipe import show_lines


def doctor(
    inventory: Annotated[
        Path | None,
        typer.Argument(
            metavar="INVENTORY",
            help="Check its clusters and namespaces, and not the current context.",
            readable=False,
        ),
    ] = None,
    output: opt.Output = opt.OutputFormat.AUTO,
    log_level: opt.LogLevel = opt.Level.WARNING,
    log_format: opt.LogFormat = opt.LogStyle.CONSOLE,
    log_file: opt.LogFile = None,
) -> None:
    """Check Helm, and your access and rights on each cluster."""
    from fleetdeploy.inventory.resolve.demand import ACCESS_ONLY
    from fleetdeploy.inventory.source import read
    from fleetdeploy.operations.doctor import examine
    from fleetdeploy.output.listings import checkup_lines

    with Reply("doctor", output, "checks") as reply:
        logs.configure(log_level, log_format, log_file, reply.masker.text)
        source = read(inventory, ACCESS_ONLY) if inventory else None
        checks = reply.masker.deep(anyio.run(examine, source, reply.masker.add))
    code = ExitCode.FAILED if any(check.level == "failed" for check in checks) else ExitCode.OK
    if output.is_json:
        reply.document(code, checks=[asdict(check) for check in checks])
    else:
        show_lines(checkup_lines(checks))
    raise typer.Exit(code)
