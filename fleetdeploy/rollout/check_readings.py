"""Turns an exit status, an HTTP status or a Prometheus answer into a check's result.

Only an answer that is whole and certain can fail a check, as a failure undoes a change.
"""

import json
import math
from typing import Any

from fleetdeploy.model.rollout import Bounds, CheckReading, Result

# What a shell or `env` exits with when it cannot start the program that it was given.
_NOT_STARTED = (126, 127)
_MOST_SERIES_SHOWN = 10
# Prometheus 2.48 to 2.53 and Thanos list harmless notes with this prefix among their warnings.
_HARMLESS = "PromQL info:"


def unknown(message: str, *evidence: str) -> CheckReading:
    """Make a reading that neither passes nor fails the check."""
    return CheckReading(Result.UNKNOWN, message, evidence=evidence)


def of_exit(status: int, output: tuple[str, ...]) -> CheckReading:
    """Judge a program by its exit status, which is negative if a signal ended it."""
    if status < 0:
        return unknown(f"it was ended by signal {-status}", *output)
    if status in _NOT_STARTED:
        return unknown(f"exit status {status}, so a program could not be started", *output)
    result = Result.FAIL if status else Result.PASS
    return CheckReading(result, f"exit status {status}", status, output if status else ())


def of_status(status: int, expected: int, body: tuple[str, ...]) -> CheckReading:
    """Judge an HTTP answer by its status."""
    if status == expected:
        return CheckReading(Result.PASS, f"status {status}", status)
    return CheckReading(Result.FAIL, f"status {status}, and must be {expected}", status, body)


def of_query(status: int, body: bytes, bounds: Bounds) -> CheckReading:
    """Judge the answer to an instant query by the worst of its series."""
    try:
        answer = json.loads(body)
        if answer["status"] != "success" or status != 200:
            return unknown(f"Prometheus answered {status}: {answer['error']}")
        warnings = [text for text in answer.get("warnings") or () if not text.startswith(_HARMLESS)]
        if warnings:
            return unknown("Prometheus warns that its answer may be wrong", *warnings)
        if answer.get("isPartial"):  # VictoriaMetrics says so when storage nodes are down.
            return unknown("the answer is partial, as some of the server's storage is down")
        return _of_data(answer["data"]["resultType"], answer["data"]["result"], bounds)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return unknown(f"the server answered {status}, and not with the numbers of a query")


def _of_data(kind: str, result: Any, bounds: Bounds) -> CheckReading:
    if kind == "scalar":
        result = [{"metric": {}, "value": result}]
    elif kind != "vector":
        return unknown(f"the query gives a {kind}, and must give one number for each series")
    if not result:
        return unknown("the query has no data")
    series = [(_name(sample["metric"]), float(sample["value"][1])) for sample in result]
    finite = [(name, number) for name, number in series if math.isfinite(number)]
    finite.sort(key=lambda pair: _margin(pair[1], bounds))
    outside = [(name, number) for name, number in finite if _margin(number, bounds) < 0]
    undefined = [(name, number) for name, number in series if not math.isfinite(number)]
    shown = outside or undefined or finite
    value = shown[0][1]
    message = f"the value is {_number(value)}"
    evidence: tuple[str, ...] = ()
    if len(series) > 1:
        message = f"the worst of {len(series)} series is {_number(value)}"
        evidence = tuple(f"{name} {_number(n)}" for name, n in shown[:_MOST_SERIES_SHOWN])
    if outside:
        return CheckReading(Result.FAIL, f"{message}, and must be {bounds}", value, evidence)
    return unknown(message, *evidence) if undefined else CheckReading(Result.PASS, message, value)


def _margin(value: float, bounds: Bounds) -> float:
    """Return the distance to the nearer bound, which is negative outside the bounds."""
    above = math.inf if bounds.min is None else value - bounds.min
    return min(above, math.inf if bounds.max is None else bounds.max - value)


def _name(metric: dict[str, str]) -> str:
    labels = (f"{key}={json.dumps(value)}" for key, value in metric.items() if key != "__name__")
    return f"{metric.get('__name__', '')}{{{', '.join(labels)}}}"


def _number(value: float) -> str:
    return f"{value:.6g}".replace("nan", "NaN").replace("inf", "Inf")
