"""Sends one request, once. This is the only module that knows kubernetes-asyncio."""

import importlib.util
import os
import ssl
import sys
from collections.abc import AsyncGenerator, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any
from urllib.parse import quote, urlsplit

import aiohttp
import anyio
from multidict import CIMultiDict

from fleetdeploy.kube.auth.credentials import Credential
from fleetdeploy.kube.auth.endpoint import Endpoint
from fleetdeploy.kube.auth.private_files import PrivateFiles
from fleetdeploy.kube.errors import NoCredentials
from fleetdeploy.kube.http.messages import NoAnswer, Request, Response
from fleetdeploy.kube.limits import Limits

_LIBRARY = "kubernetes_asyncio"
_BROKEN = (aiohttp.ClientError, OSError)  # TimeoutError is an OSError.


@cache
def _library() -> tuple[Any, Any]:
    """Its Configuration and REST client, without the second that its generated models take.

    The packages' `__init__` files import every model, so empty packages stand in for them while
    the two modules load. Nothing stays in `sys.modules`: a later, ordinary import is complete.
    """
    borrowed = _LIBRARY not in sys.modules
    try:
        for package in (_LIBRARY, f"{_LIBRARY}.client") if borrowed else ():
            if spec := importlib.util.find_spec(package):
                sys.modules[package] = importlib.util.module_from_spec(spec)
        from kubernetes_asyncio.client.configuration import Configuration
        from kubernetes_asyncio.client.rest import RESTClientObject

        return Configuration, RESTClientObject
    finally:
        for name in list(sys.modules) if borrowed else ():
            if name.partition(".")[0] == _LIBRARY:
                del sys.modules[name]


class Transport:
    def __init__(self, endpoint: Endpoint, files: PrivateFiles, limits: Limits) -> None:
        self._endpoint = endpoint
        self._files = files
        self._limits = limits
        self._headers = CIMultiDict(_standing_headers(endpoint))
        # A connection keeps the certificate that opened it, so each has a pool of its own.
        self._pools: dict[bytes, Any] = {}
        self._date = ""
        self._clock: tuple[datetime, float] | None = None

    def now(self) -> datetime:
        """The server's time, up to a second behind. Ours, until it has answered once."""
        if self._clock is None:
            return datetime.now(UTC)
        then, seen = self._clock
        return then + timedelta(seconds=anyio.current_time() - seen)

    async def send(self, request: Request, credential: Credential, silence: float) -> Response:
        """`silence` is the longest wait for an answer to begin, or to go on. Raises NoAnswer."""
        limits = self._limits
        pool = self._pool(credential)
        headers = self._headers.copy()
        headers["Accept"], headers["Content-Type"] = request.accept, request.content_type
        if credential.authorization:
            headers["Authorization"] = credential.authorization
        if request.stream:
            timeout = aiohttp.ClientTimeout(limits.watch + silence, limits.connect)
        else:
            timeout = aiohttp.ClientTimeout(limits.attempt, limits.connect, silence)
        try:
            with anyio.fail_after(limits.connect + silence if request.stream else None):
                reply = await pool.request(
                    request.method,
                    self._endpoint.server + request.path,
                    query_params=request.query,
                    headers=headers,
                    body=request.body,
                    _preload_content=False,
                    _request_timeout=timeout,
                )
            self._set_clock(reply.headers.get("Date", ""))
            if request.stream and reply.status == 200:
                return Response(200, stream=_Stream(reply))
            return Response(reply.status, await reply.read(), self._retry_after(reply))
        except _BROKEN as error:
            raise self._explain(error) from None

    async def close(self) -> None:
        for pool in self._pools.values():
            await pool.close()

    def _pool(self, credential: Credential) -> Any:
        if pool := self._pools.get(credential.identity):
            return pool
        configuration, client = _library()
        endpoint, settings = self._endpoint, configuration()
        settings.ssl_ca_cert = str(self._files.authority) if endpoint.ca else None
        settings.cert_file = str(self._files.identity) if credential.identity else None
        settings.verify_ssl = not endpoint.insecure
        settings.tls_server_name = endpoint.tls_server_name
        settings.proxy = endpoint.proxy
        settings.trust_env = False  # aiohttp has proxy rules of its own, and would read ~/.netrc.
        settings.connection_pool_maxsize = 0  # The session has the bound, which watches bypass.
        settings.disable_strict_ssl_verification = True  # Go accepts older clusters' authorities.
        try:
            pool = self._pools[credential.identity] = client(settings)
        except ssl.SSLError as error:
            cause = f"cannot load the certificates for {endpoint.server}: {error.reason or error}"
            hint = "Check that they are PEM, and that the key belongs to the client certificate."
            raise NoCredentials(cause, hint) from None
        # Go trusts an intermediate authority without its root. The library has no such setting.
        pool.pool_manager.connector._ssl.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        return pool

    def _set_clock(self, date: str) -> None:
        if date != self._date and (moment := _moment(date)):
            self._date, self._clock = date, (moment, anyio.current_time())

    def _retry_after(self, reply: aiohttp.ClientResponse) -> float | None:
        if not (text := reply.headers.get("Retry-After")):
            return None
        if text.isdecimal():
            return float(text)
        moment = _moment(text)
        return max(0, (moment - self.now()).total_seconds()) if moment else None

    def _explain(self, error: Exception) -> NoAnswer:
        proxy = f"the proxy {urlsplit(self._endpoint.proxy or '').hostname}"
        match error:
            case aiohttp.ClientConnectorCertificateError(certificate_error=cause):
                return NoAnswer(
                    f"its certificate is not trusted: {getattr(cause, 'verify_message', cause)}",
                    remedy="Check the cluster's certificate authority, or set `tls-server-name`.",
                )
            case aiohttp.ClientHttpProxyError(status=status):
                remedy = "Check the proxy's address and password." if status < 500 else None
                return NoAnswer(f"{proxy} answered {status} {error.message}", remedy=remedy)
            case aiohttp.ClientProxyConnectionError():
                return NoAnswer(f"{proxy}: {_system_cause(error.os_error)}")
            case aiohttp.ClientConnectorError():
                return NoAnswer(_system_cause(error.os_error))
            case aiohttp.ConnectionTimeoutError():
                return NoAnswer("connecting timed out")
            case TimeoutError():
                return NoAnswer("it did not answer in time", sent=True)
            case aiohttp.ClientResponseError():
                return NoAnswer("it does not answer like an API server", sent=True)
        return NoAnswer("the connection broke", sent=True)


class _Stream:
    def __init__(self, reply: aiohttp.ClientResponse) -> None:
        self._reply = reply

    async def lines(self) -> AsyncGenerator[bytes, None]:
        unfinished = b""
        with suppress(*_BROKEN):
            async for chunk in self._reply.content.iter_any():
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                for line in filter(None, lines):
                    yield line

    def close(self) -> None:
        self._reply.close()


def _standing_headers(endpoint: Endpoint) -> Iterator[tuple[str, str]]:
    yield "User-Agent", "fleetdeploy"  # Also the field manager of our writes.
    yield "Accept-Encoding", "gzip" if endpoint.compression else "identity"
    if other := endpoint.impersonation:
        yield "Impersonate-User", other.user
        if other.uid:
            yield "Impersonate-Uid", other.uid
        yield from (("Impersonate-Group", group) for group in other.groups)
        for key, values in other.extra.items():
            yield from ((f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values)


def _moment(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _system_cause(error: OSError) -> str:
    if isinstance(error, ssl.SSLError):
        return f"the TLS handshake failed ({error.reason})"
    if error.errno and error.errno > 0:
        return os.strerror(error.errno).lower()
    return (error.strerror or "the connection was closed").lower()
