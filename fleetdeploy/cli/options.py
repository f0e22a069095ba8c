"""Arguments and flags that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fleetdeploy.model.options import Selection


class _Format(StrEnum):
    @property
    def is_json(self) -> bool:
        """Whether the output is JSON, as one document or as lines."""
        return self in ("json", "jsonl")


class OutputFormat(_Format):
    """The values of `--output` for a command that has no Markdown report."""

    AUTO = "auto"
    PLAIN = "plain"
    JSON = "json"
    JSONL = "jsonl"


class ReportFormat(_Format):
    """The values of `--output` for a command that plans, runs or looks at a rollout."""

    AUTO = "auto"
    PLAIN = "plain"
    JSON = "json"
    JSONL = "jsonl"
    MARKDOWN = "markdown"


class Level(StrEnum):
    """The values of `--log-level`."""

    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


class LogStyle(StrEnum):
    """The values of `--log-format`."""

    CONSOLE = "console"
    JSON = "json"


InventoryPath = Annotated[
    Path, typer.Argument(metavar="INVENTORY", help="The inventory file.", readable=False)
]
Selector = Annotated[
    str | None,
    typer.Option(
        "--selector",
        "-l",
        metavar="SELECTOR",
        help="Only targets with these labels, such as env=prod.",
    ),
]
Targets = Annotated[
    list[str] | None,
    typer.Option(
        "--target",
        "-t",
        metavar="GLOB",
        help="Only targets whose id matches, such as 'eu-*/blue'. Can be repeated.",
    ),
]
Releases = Annotated[
    list[str] | None,
    typer.Option(
        "--release", "-r", metavar="KEY", help="Only this release of a stack. Can be repeated."
    ),
]
Output = Annotated[OutputFormat, typer.Option("--output", "-o", help="The form of the output.")]
Report = Annotated[
    ReportFormat,
    typer.Option(
        "--output",
        "-o",
        help="Choose the form of the output. Markdown is for a pull request or a job summary.",
    ),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before starting.")]
Message = Annotated[
    str | None,
    typer.Option("--message", "-m", metavar="TEXT", help="Why, for the targets' history."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the plan, and write nothing.")]
Diff = Annotated[bool, typer.Option("--diff", help="Show how each object would change.")]
Parallel = Annotated[
    int | None,
    typer.Option(
        "--parallel",
        metavar="N",
        min=1,
        help="How many targets may be in flight, instead of rollout.parallel.",
    ),
]
SkipBlocked = Annotated[
    bool, typer.Option("--skip-blocked", help="Go on without the blocked targets, and exit 1.")
]
RecoverPending = Annotated[
    bool,
    typer.Option(
        "--recover-pending",
        help="Take over releases that another Helm left pending. Be sure that it has ended.",
    ),
]
Reapply = Annotated[bool, typer.Option("--reapply", help="Apply unchanged targets too.")]
Adopt = Annotated[
    bool,
    typer.Option(
        "--adopt", help="Take over another inventory's releases, and objects that nobody owns."
    ),
]
IgnoreRequires = Annotated[
    bool,
    typer.Option(
        "--ignore-requires", help="Go ahead without the proof of a required wave. It is recorded."
    ),
]
AllowDataLoss = Annotated[
    bool,
    typer.Option(
        "--allow-data-loss", help="Allow deleting volume claims, and CRD fields that are in use."
    ),
]
Approve = Annotated[
    list[str] | None,
    typer.Option(
        "--approve", metavar="WAVE", help="Approve this wave in advance. Can be repeated."
    ),
]
IgnoreWindows = Annotated[
    bool, typer.Option("--ignore-windows", help="Start outside windows, and during freezes.")
]
ShardOf = Annotated[
    str | None,
    typer.Option(
        "--shard",
        metavar="I/N",
        help="Split the clusters into N shards, and take shard I, counted from 0.",
    ),
]
ExitOnChanges = Annotated[
    bool, typer.Option("--exit-code", help="Exit 4 when changes are pending.")
]
JUnit = Annotated[
    Path | None, typer.Option("--junit", metavar="FILE", help="Also write a JUnit report.")
]

LogLevel = Annotated[Level, typer.Option("--log-level", help="The lowest level that is logged.")]
LogFormat = Annotated[LogStyle, typer.Option("--log-format", help="The form of the logs.")]
LogFile = Annotated[
    Path | None,
    typer.Option(
        "--log-file", metavar="FILE", help="Append logs to this file instead of standard error."
    ),
]


def selection(selector: str | None, globs: list[str] | None, keys: list[str] | None) -> Selection:
    """Return the selection that `--selector`, `--target` and `--release` make."""
    return Selection(selector, tuple(globs or ()), tuple(keys or ()))


def as_flags(**options: object) -> list[str]:
    """Return the arguments that hand these options on to another fleetdeploy process."""
    words = []
    for name, given in options.items():
        flag = f"--{name.replace('_', '-')}"
        for value in given if isinstance(given, list) else [given]:
            if value not in (None, False):
                words.append(flag if value is True else f"{flag}={value}")
    return words
