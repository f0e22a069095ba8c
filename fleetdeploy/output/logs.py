"""Structured logs. Every record, a library's too, is masked before it is written."""

import logging
import os
import re
import sys
from collections.abc import AsyncIterable, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

import structlog
from structlog.typing import EventDict, Processor

from fleetdeploy.model import events as ev
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.objects import Json
from fleetdeploy.model.outcome import State
from fleetdeploy.output.layout import quoted
from fleetdeploy.output.pipe import put_now

_LOGGER = logging.getLogger("fleetdeploy")


def configure(
    level: str = "warning",
    format: str = "console",
    file: Path | None = None,
    mask: Callable[[str], str] = str,
    quiet_terminal: bool = False,
) -> None:
    """Set up logging. With `quiet_terminal`, as for the terminal UI, only a file gets logs."""
    threshold = logging.getLevelNamesMapping()[level.upper()]
    handler: logging.Handler
    if file:
        handler = _Writer(_open(file), is_file=True)
    elif quiet_terminal:
        handler = logging.NullHandler()
    else:
        handler = _Writer(sys.stderr, is_file=False)
    handler.setFormatter(_formatter(format, mask))
    # Below `warning`, the Kubernetes client logs whole responses, Secrets among them.
    logging.basicConfig(handlers=[handler], level=max(threshold, logging.WARNING), force=True)
    logging.captureWarnings(True)
    _LOGGER.setLevel(threshold)
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.stdlib.ProcessorFormatter.wrap_for_formatter,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(threshold),
        logger_factory=lambda *_: _LOGGER,
    )


async def record(events: AsyncIterable[Sequence[ev.Event]], *, printed: bool = False) -> None:
    """Log the events.

    If the output shows them too (`printed`) and there is no log file, they are logged at `info` at
    most, so that standard error does not repeat each failure.
    """
    to_file = any(isinstance(h, _Writer) and h.is_file for h in logging.getLogger().handlers)
    ceiling = logging.INFO if printed and not to_file else logging.ERROR
    log = structlog.get_logger()
    async for batch in events:
        for event in batch:
            if isinstance(event, ev.RunStarted):
                log = log.bind(run=event.run)
            for level, message, fields in _entries(event):
                given = {key: value for key, value in fields.items() if value not in (None, "")}
                log.log(min(level, ceiling), message, **given)


def _entries(event: ev.Event) -> list[tuple[int, str, Json]]:
    match event:
        case ev.Notice(message, level):
            return [(logging.WARNING if level == "warning" else logging.INFO, message, {})]
        case ev.Planned(plan):
            facts = {"name": plan.name, "chart": plan.chart, "targets": len(plan.targets)}
            warnings = [(logging.WARNING, warning, Json()) for warning in plan.warnings]
            return [(logging.INFO, "planned", facts), *warnings]
        case ev.TargetFinished(outcome):
            state, failure = outcome.state, outcome.failure
            severity = logging.WARNING if state.failed or state is State.BLOCKED else logging.INFO
            facts = {"target": outcome.target, "state": state, "revision": outcome.revision}
            why = {"reason": failure.reason, "message": failure.message} if failure else {}
            return [(severity, "target finished", {**facts, **why})]
        case ev.RunFinished(exit_code, errors):
            entries = [(logging.ERROR, str(error), Json()) for error in errors]
            return [*entries, (logging.INFO, "run finished", {"exit_code": int(exit_code)})]
        case ev.TargetWaiting(target, waiting_for):
            facts = {"target": target, "message": waiting_for.message if waiting_for else None}
            return [(logging.DEBUG, "target waiting", facts)]
    is_frequent = isinstance(event, ev.PlanProgress | ev.TargetOutput)
    # The event's class gives the title, so that `WaveOpened` is logged as `wave opened`.
    title = re.sub(r"(?=[A-Z])", " ", type(event).__name__).strip().lower()
    facts = {name: getattr(event, name) for name in event.__match_args__}
    return [(logging.DEBUG if is_frequent else logging.INFO, title, facts)]


def _formatter(format: str, mask: Callable[[str], str]) -> logging.Formatter:
    # Values are masked one by one, before quoting can change how a secret is spelled.
    def masked(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {mask(str(key)): masked(item) for key, item in value.items()}
        if isinstance(value, list | tuple | set | frozenset):
            return [masked(item) for item in value]
        text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
        safe = mask(text)
        # A number or None that holds no secret keeps its type, for JSON.
        return value if safe == text and isinstance(value, int | float | None) else safe

    def mask_values(_logger: object, _method: str, entry: EventDict) -> EventDict:
        return {key: masked(value) for key, value in entry.items()}

    console = structlog.dev.ConsoleRenderer(
        colors=False, exception_formatter=structlog.dev.plain_traceback
    )

    def render_console(logger: object, method: str, entry: EventDict) -> str:
        # Continuation lines get a margin, so that none can be mistaken for a new log record.
        return "\n    | ".join(quoted([console(logger, method, entry)], margin=""))

    render: Processor = structlog.processors.JSONRenderer() if format == "json" else render_console
    return structlog.stdlib.ProcessorFormatter(
        processors=[
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            structlog.processors.format_exc_info,
            mask_values,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            render,
        ]
    )


def _open(file: Path) -> TextIO:
    try:
        descriptor = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    except OSError as error:
        cause = f"cannot write the log file {file}: {error.strerror}"
        raise InputError(Problem(cause, "Give --log-file a path that you can write to.")) from None
    return os.fdopen(descriptor, "a", encoding="utf-8")


class _Writer(logging.Handler):
    """Writes from a thread, so that a slow reader of the logs never holds up the event loop."""

    def __init__(self, stream: TextIO, *, is_file: bool) -> None:
        super().__init__()
        self.is_file = is_file
        self._stream = stream
        self._thread = ThreadPoolExecutor(1, "logs")

    def emit(self, record: logging.LogRecord) -> None:
        try:
            line = self.format(record) + "\n"
        except Exception as error:
            # The standard fallback would print the record's arguments unmasked.
            line = f"a log record of {record.name} could not be formatted: {type(error).__name__}\n"
        try:
            self._thread.submit(put_now, self._stream, line)
        except RuntimeError:
            # The interpreter is shutting down, and has stopped the thread.
            put_now(self._stream, line)

    def close(self) -> None:
        self._thread.shutdown()
        if self.is_file:
            with suppress(OSError):
                self._stream.close()
        super().close()
