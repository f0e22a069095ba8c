"""The list of past runs, as a table and as JSON."""

from collections import Counter
from collections.abc import Sequence

from fleetdeploy.journal.reader import PastRun
from fleetdeploy.model.objects import Json
from fleetdeploy.model.outcome import State
from fleetdeploy.output.layout import Lines, moment, table
from fleetdeploy.output.summary import state_counts, verdict
from fleetdeploy.rules.text import duration

_HEADER = "RUN", "STARTED", "TOOK", "COMMAND", "NAME", "CHART", "RESULT", "TARGETS"


def history_lines(runs: Sequence[PastRun]) -> Lines:
    if not runs:
        return ["No runs have been recorded on this machine."]
    return table([_HEADER, *map(_row, runs)])


def describe_run(run: PastRun) -> Json:
    return {
        "run": run.run,
        "command": run.command,
        "inventory": run.inventory,
        "name": run.name,
        "chart": run.chart,
        "started": run.started.isoformat(),
        "finished": run.finished.isoformat() if run.finished else None,
        "result": verdict(run.exit_code),
        "exitCode": run.exit_code,
        "counts": {state.value: count for state, count in run.counts.items()},
    }


def _row(run: PastRun) -> tuple[str, ...]:
    return (
        run.run,
        moment(run.started),
        duration((run.finished - run.started).total_seconds()) if run.finished else "-",
        run.command,
        run.name,
        run.chart or "-",
        verdict(run.exit_code),
        _targets(run),
    )


def _targets(run: PastRun) -> str:
    counts = Counter(run.counts) - Counter({State.SKIPPED: run.not_started})
    parts = [state_counts(counts, run.command)] if counts or not run.not_started else []
    parts += [f"{run.not_started} not started"] if run.not_started else []
    return ", ".join(parts)
