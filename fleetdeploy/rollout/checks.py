"""Runs a wave's checks: programs, HTTP requests and Prometheus queries."""

import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiohttp
import anyio
from yarl import URL

from fleetdeploy.helm.workdir import Workdir
from fleetdeploy.kube.http.transport import system_cause
from fleetdeploy.model.rollout import (
    Check,
    CheckReading,
    CommandCheck,
    Endpoint,
    HttpCheck,
    PrometheusCheck,
)
from fleetdeploy.model.text import duration
from fleetdeploy.rollout import check_readings
from fleetdeploy.system import processes

_MOST_TAIL_BYTES = 2**16
_MOST_LINES = 40
_MOST_OUTPUT = 256 * processes.MIB
_MOST_BYTES = 16 * processes.MIB
_REDIRECTS = (301, 302, 303, 307, 308)
_MOST_REDIRECTS = 5
# The seconds that we wait for a stopped program to end, or for the body of a failed answer.
_PATIENCE = 2


async def run_check(check: Check, workdir: Workdir) -> CheckReading:
    """Run a check of any kind once."""
    assert check.request, "a selected target's checks are resolved"
    if isinstance(check.request, CommandCheck):
        return await run_command(check.request, check.timeout, workdir)
    return await run_request(check.request, check.timeout)


async def run_command(check: CommandCheck, limit: float, workdir: Workdir) -> CheckReading:
    """Run a check's program for at most `limit` seconds."""
    program = processes.Program(
        check.words,
        cwd=check.folder,
        timeout=limit,
        max_output=_MOST_OUTPUT,
        stderr="merge",
        children="stop",
        patience=_PATIENCE,
    )
    try:
        result = await processes.run(program, guard=workdir.guard)
    except processes.StartError as error:
        return check_readings.unknown(f"cannot start {check.words[0]}: {error}")
    evidence = _evidence(result.stderr.encode())
    if result.code is None:
        return check_readings.unknown(f"it {result.failure}", *evidence)
    return check_readings.of_exit(result.code, evidence)


def _evidence(output: bytes) -> tuple[str, ...]:
    lines = processes.last_lines(output, _MOST_TAIL_BYTES).rstrip().splitlines()
    return tuple(lines[-_MOST_LINES:])


class _NoAnswer(Exception):
    """Says why a server gave no answer that can decide a check."""


async def run_request(check: HttpCheck | PrometheusCheck, limit: float) -> CheckReading:
    """Send a check's request or query, and wait at most `limit` seconds for the answer."""
    try:
        with anyio.fail_after(limit):
            return await (_request(check) if isinstance(check, HttpCheck) else _query(check))
    except TimeoutError:
        return check_readings.unknown(f"no answer in {duration(limit)}")
    except (_NoAnswer, aiohttp.ClientError, OSError, ValueError) as error:
        return check_readings.unknown(_cause(error))


async def _request(check: HttpCheck) -> CheckReading:
    url = URL(check.endpoint.url)
    body = b""
    async with _get(check.endpoint, url, follow=check.status not in _REDIRECTS) as response:
        if response.status != check.status:
            # The status alone fails the check. The body is only evidence, if all of it arrives.
            with anyio.move_on_after(_PATIENCE), suppress(_NoAnswer, aiohttp.ClientError):
                body = await _body(response)
        return check_readings.of_status(response.status, check.status, _evidence(body))


async def _query(check: PrometheusCheck) -> CheckReading:
    base = URL(check.endpoint.url)
    path = f"{base.raw_path.rstrip('/')}/api/v1/query"
    url = base.with_path(path, encoded=True).with_query(base.query).update_query(query=check.query)
    async with _get(check.endpoint, url, follow=True) as response:
        return check_readings.of_query(response.status, await _body(response), check.bounds)


@asynccontextmanager
async def _get(
    endpoint: Endpoint, url: URL, *, follow: bool
) -> AsyncIterator[aiohttp.ClientResponse]:
    trusted = _trusting(endpoint.ca_file) if endpoint.ca_file else True

    async def with_headers(
        request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        # Added last, as aiohttp refuses an Authorization header beside a login from netrc.
        request.headers.update(endpoint.headers)
        return await send(request)

    async with aiohttp.ClientSession(
        middlewares=[with_headers], timeout=aiohttp.ClientTimeout(), trust_env=True
    ) as session:
        for _ in range(_MOST_REDIRECTS + 1):
            async with session.get(url, ssl=trusted, allow_redirects=False) as response:
                location = response.headers.get("Location")
                if not (follow and location and response.status in _REDIRECTS):
                    yield response
                    return
            url = _redirected(url, location)
    raise _NoAnswer(f"it redirects more than {_MOST_REDIRECTS} times")


def _redirected(url: URL, location: str) -> URL:
    """Resolve a redirect. Refuse one to another server, which must not get our credentials."""
    new = url.join(URL(location))
    same = (new.scheme, new.port) == (url.scheme, url.port)
    upgraded = (url.scheme, url.port, new.scheme, new.port) == ("http", 80, "https", 443)
    if new.host != url.host or not (same or upgraded):
        raise _NoAnswer("it redirects to another server, which is not followed")
    return new.with_user(url.user).with_password(url.password)


def _trusting(ca_file: Path) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError:
        raise _NoAnswer(f"cannot read a certificate from {ca_file.name}") from None


async def _body(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > _MOST_BYTES:
            raise _NoAnswer(f"the answer is larger than {_MOST_BYTES >> 20} MiB")
    return bytes(body)


def _cause(error: Exception) -> str:
    match error:
        case _NoAnswer():
            return str(error)
        case aiohttp.ClientConnectorCertificateError():
            return "its certificate is not trusted, or is for another name"
        case aiohttp.ClientHttpProxyError(status=status):
            return f"the proxy answered {status}"
        case aiohttp.ClientProxyConnectionError():
            return f"cannot reach the proxy: {system_cause(error.os_error)}"
        case aiohttp.ClientConnectorError():
            return system_cause(error.os_error)
        case ValueError():
            return "its URL or a header cannot be sent"
    return "the connection broke before a whole answer came"
