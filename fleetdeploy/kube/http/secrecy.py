"""Keeps secret values out of a server's refusals, before any caller sees them."""

import json
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from fleetdeploy.kube.errors import NoCredentials
from fleetdeploy.kube.http.messages import NoAnswer, Request, Response, json_object, status_object
from fleetdeploy.masking import refusals, secret_objects
from fleetdeploy.masking.events import Mask
from fleetdeploy.model.objects import Json
from fleetdeploy.model.release import HELM_RECORD_PREFIX
from fleetdeploy.objects.conditions import mappings, section

_SECRETS = re.compile(r"/api/v1/namespaces/[^/]+/secrets(?:/(?P<name>[^/]+))?$")
_RBAC_DENIAL = re.compile(r'is forbidden: User "[^"]*" cannot \w+ resource')

Read = Callable[[Request], Awaitable[Response]]


async def masked(request: Request, response: Response, read: Read) -> Response:
    """Return the answer, with the values masked that a refused write's message may quote.

    `read` is used to fetch the live object, whose values can be quoted too.
    """
    if not request.writes or response.ok or _quotes_only_names(response):
        return response
    is_secret = _SECRETS.match(request.path)
    mask_for = refusals.secret_mask if is_secret else refusals.object_mask
    mask = mask_for(_sent(request), await _live(request, read))
    return replace(response, body=_masked_body(response.body, mask))


def passwords_read(request: Request, response: Response) -> set[str]:
    """Return the passwords in a Secret that was read by name, as a chart's `lookup` does."""
    secret = _SECRETS.match(request.path)
    if request.writes or not (response.ok and secret and secret["name"]):
        return set()
    if secret["name"].startswith(HELM_RECORD_PREFIX):
        return set()
    return secret_objects.passwords(json_object(response.body) or {})


def _quotes_only_names(response: Response) -> bool:
    """Tell whether the server itself refused the write, before it looked at any value."""
    status = response.status
    if status.by_admission or status.breaks_schema or "webhook" in status.message:
        return False
    if response.code == 403:
        denied_by_rbac = bool(_RBAC_DENIAL.search(status.message))
        return denied_by_rbac or status.over_quota or status.namespace_terminating
    return response.code in (401, 404, 409) or response.transient


def _sent(request: Request) -> Json | None:
    return json_object(request.body) if isinstance(request.body, bytes) else request.body or {}


async def _live(request: Request, read: Read) -> Json | None:
    """Return the object that the write was to change: empty if there is none, None if unknown."""
    if request.method == "POST":
        return {}
    with suppress(NoAnswer, NoCredentials):
        response = await read(Request("GET", request.path))
        if response.ok:
            return json_object(response.body)
        if response.code == 404:
            return {}
    return None


def _masked_body(body: bytes, mask: Mask) -> bytes:
    status = status_object(body)
    if status is None:
        return mask(body.decode(errors="replace")).encode()
    for part in (status, *mappings(section(status, "details").get("causes"))):
        if isinstance(part.get("message"), str):
            part["message"] = mask(part["message"])
    return json.dumps(status).encode()
