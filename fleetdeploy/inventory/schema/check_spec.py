"""The keys of a wave's checks."""

import math
import re
from typing import get_args

from fleetdeploy.inventory.parse import names
from fleetdeploy.inventory.parse.errors import ProblemError, quoted
from fleetdeploy.inventory.schema import fields
from fleetdeploy.inventory.schema.fields import PRIVATE, PUBLIC, scalar, text
from fleetdeploy.inventory.schema.sections import (
    Section,
    by_name,
    defaulted,
    optional,
    required,
    section,
)
from fleetdeploy.model.rollout import CheckKind
from fleetdeploy.objects.yaml_nodes import Node

_KINDS = get_args(CheckKind)
_CREDENTIAL = re.compile("authorization|cookie|token|secret|password|api-?key", re.IGNORECASE)


def _bound(node: Node) -> float:
    try:
        if math.isfinite(number := float(text(node))):
            return number
    except ValueError:
        pass
    raise ProblemError(f"{quoted(text(node))} is not a number", "For 1%, write 0.01.")


def _status(node: Node) -> int:
    if not re.fullmatch("[2-5][0-9][0-9]", value := text(node)):
        raise ProblemError(f"{quoted(value)} is not an HTTP status", "Give one, such as 200.")
    return int(value)


_BOUND = scalar(_bound, {"type": "number"})
_STATUS = scalar(_status, {"type": "integer", "minimum": 200, "maximum": 599})
_HEADERS = by_name(names.HEADER.check, PRIVATE)


class EndpointSpec(Section):
    """Where a check sends its request."""

    url = required(PRIVATE, "The address. Values that are put into it are escaped.")
    headers = defaulted(_HEADERS, {}, "Headers to send. Their values may use secrets.")
    ca_file = optional(PUBLIC, "The certificate authority to trust, in place of the system's.")

    @property
    def credential_headers(self) -> list[str]:
        """The headers whose names suggest a login, even one that is written out."""
        return [name for name in self.headers if _CREDENTIAL.search(name)]


class HttpSpec(EndpointSpec):
    """A check's `http`."""

    status = defaulted(_STATUS, 200, "The status that passes. Any other fails.")


class PrometheusSpec(EndpointSpec):
    """A check's `prometheus`."""

    query = required(PUBLIC, "A PromQL query. Values that are put into it are escaped.")
    min = optional(_BOUND, "The lowest value that any series may have.")
    max = optional(_BOUND, "The highest value that any series may have.")

    def check(self) -> None:
        if not self.gives("min", "max"):
            raise ProblemError("the query has no bound", "Give `min`, `max` or both.")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ProblemError("`min` is above `max`, so nothing can pass", "Swap them.")


class CheckSpec(Section):
    """An entry of a wave's `checks`."""

    name = required(fields.IDENTIFIER, "A name that no other check of the wave has.")
    command = optional(
        fields.COMMAND, "A program to run in the inventory's folder. It passes by exiting with 0."
    )
    http = optional(section(HttpSpec), "A GET request that must get a given status.")
    prometheus = optional(
        section(PrometheusSpec), "A query whose every series must be within bounds."
    )
    every = optional(
        fields.POSITIVE_DURATION, "Also run it this often during the soak, and not only at its end."
    )
    timeout = defaulted(
        fields.POSITIVE_DURATION, 60, "How long one run may take, in seconds or with a unit."
    )

    @property
    def kind(self) -> CheckKind:
        """Which of `http`, `prometheus` and `command` the check has."""
        if self.http:
            return "http"
        return "prometheus" if self.prometheus else "command"

    def check(self) -> None:
        given = self.gives(*_KINDS)
        if len(given) != 1:
            cause = f"has both `{given[0]}` and `{given[1]}`" if given else "asks nothing"
            hint = f"Give each check exactly one of: {', '.join(_KINDS)}."
            raise ProblemError(f"the check `{self.name}` {cause}", hint)
        self.require_readable(_KINDS)
