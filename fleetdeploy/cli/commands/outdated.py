"""`fleetdeploy outdated`: compares the chart versions in use with the newest ones."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import anyio
import typer

from fleetdeploy.cli import options
from fleetdeploy.cli.printing import Reply, print_warnings
from fleetdeploy.model.objects import Json
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.model.text import counted
from fleetdeploy.output import layout, logs
from fleetdeploy.output.pipe import say_lines, show_lines

if TYPE_CHECKING:
    from fleetdeploy.operations.outdated import ChartVersions


def outdated(
    path: options.InventoryPath,
    exit_code: Annotated[
        bool, typer.Option("--exit-code", help="Exit with 4 if a chart has a newer version.")
    ] = False,
    output: options.Output = options.OutputFormat.AUTO,
    log_level: options.LogLevel = options.Level.WARNING,
    log_format: options.LogFormat = options.LogStyle.CONSOLE,
    log_file: options.LogFile = None,
) -> None:
    """List each remote chart's versions in use, and its newest."""
    from fleetdeploy.inventory.resolve.demand import NO_SECRETS, Effort
    from fleetdeploy.inventory.source import read
    from fleetdeploy.operations.outdated import look_up, sources_in_use

    with Reply("outdated", output, "charts", "warnings") as reply:
        masker = reply.masker
        logs.configure(log_level, log_format, log_file, masker.text)
        # Missing credentials for one repository must not stop the lookup in the others.
        source = read(path, replace(NO_SECRETS, chart=Effort.TRY, runs_generators=False))
        inventory = source.inventory()
        sources = sources_in_use(source, inventory)
        masker.add(source.secrets)
        charts = masker.deep(anyio.run(look_up, sources, inventory.helm.binary))

    warnings = [masker.text(warning) for warning in inventory.warnings]
    problems = list(dict.fromkeys(problem for chart in charts for problem in chart.problems))
    code = ExitCode.OK
    if problems:
        code = ExitCode.FAILED
    elif exit_code and any(chart.outdated for chart in charts):
        code = ExitCode.CHANGES_PENDING

    if output.is_json:
        described = [_described(chart) for chart in charts]
        reply.document(code, problems, charts=described, warnings=warnings)
    else:
        print_warnings(warnings)
        show_lines([*layout.headed_table(map(_row, charts)), _verdict(charts)])
    say_lines(layout.error_lines(problems))
    raise typer.Exit(code)


def _described(chart: "ChartVersions") -> Json:
    return {
        "name": chart.name,
        "source": chart.address,
        "inUse": chart.in_use,
        "newest": chart.newest,
        "outdated": chart.outdated if chart.newest else None,
    }


def _row(chart: "ChartVersions") -> dict[str, str]:
    state = "outdated" if chart.outdated else "current"
    if not chart.newest:
        state = "unknown" if chart.problems else "fixed URL"
    versions = {"IN USE": ", ".join(chart.in_use) or "-", "NEWEST": chart.newest or "-"}
    return {"CHART": chart.name, **versions, "STATE": state, "SOURCE": chart.address}


def _verdict(charts: Sequence["ChartVersions"]) -> str:
    if not charts:
        return "The inventory has no remote chart."
    behind = sum(chart.outdated for chart in charts)
    unknown = sum(not chart.newest for chart in charts)
    verdict = f"{behind} of {counted(len(charts), 'chart')} can be upgraded"
    return f"{verdict}, and {unknown} could not be checked." if unknown else f"{verdict}."
