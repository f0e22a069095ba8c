"""Sends one request, once. This is the only module that knows kubernetes-asyncio."""

import os
import ssl
from collections.abc import AsyncGenerator, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlsplit

import aiohttp
import aiohttp_socks
import anyio
from aiohttp.connector import Connection
from kubernetes_asyncio.client.api_client import ApiClient
from kubernetes_asyncio.client.configuration import Configuration
from multidict import CIMultiDict

from fleetdeploy.kube.auth.credentials import Credential, PrivateFiles
from fleetdeploy.kube.auth.endpoint import Endpoint
from fleetdeploy.kube.errors import NoCredentials
from fleetdeploy.kube.http import fence
from fleetdeploy.kube.http.contact import ServerClock
from fleetdeploy.kube.http.messages import NoAnswer, Request, Response
from fleetdeploy.kube.limits import Limits
from fleetdeploy.masking import credentials

_SOCKS_PORT = 1080
_CONNECTION_ERRORS = (aiohttp.ClientError, OSError)  # TimeoutError is an OSError.
_READ_BUFFER = 2 * 1024 * 1024  # Holds the largest object that etcd stores by default.
# The most seconds that an admission webhook may take.
_WEBHOOK_TIMEOUT = 30


class SocksConnector(aiohttp_socks.ProxyConnector):
    """Connects through a SOCKS5 proxy, and raises the errors of a direct connection."""

    def __init__(self, proxy: str, tls: ssl.SSLContext, server_name: str | None) -> None:
        url = urlsplit(proxy)
        username, password = credentials.url_login(url)
        if server_name:
            _force_server_name(tls, server_name)
        super().__init__(
            url.hostname or "",
            url.port or _SOCKS_PORT,
            username=username,
            password=password,
            rdns=True,  # As in Go: the cluster's name may resolve only behind the proxy.
            limit=0,
            ssl=tls,
        )

    async def connect(self, req: aiohttp.ClientRequest, *args: Any, **options: Any) -> Connection:
        """Open a connection, and turn the proxy library's errors into aiohttp's."""
        key = req.connection_key
        try:
            return await super().connect(req, *args, **options)
        except ssl.SSLCertVerificationError as error:
            raise aiohttp.ClientConnectorCertificateError(key, error) from None
        except aiohttp_socks.ProxyTimeoutError:
            raise TimeoutError from None
        except (aiohttp_socks.ProxyError, aiohttp_socks.ProxyConnectionError, EOFError) as error:
            raise aiohttp.ClientProxyConnectionError(key, OSError(0, str(error))) from None
        except TimeoutError:
            raise
        except OSError as error:
            raise aiohttp.ClientConnectorError(key, error) from None


def _force_server_name(tls: ssl.SSLContext, server_name: str) -> None:
    """Make a TLS context check this name, as aiohttp-socks ignores `server_hostname`."""
    wrap = tls.wrap_bio

    def named(*args: Any, **options: Any) -> ssl.SSLObject:
        options["server_hostname"] = server_name
        return wrap(*args, **options)

    tls.wrap_bio = named  # type: ignore[method-assign]


def explain_connection_error(error: Exception, proxy_url: str | None) -> NoAnswer:
    """Put an error of aiohttp into words, and note whether the request may have arrived."""
    proxy = f"the proxy {urlsplit(proxy_url or '').hostname}"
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
            return NoAnswer(f"{proxy}: {system_cause(error.os_error)}")
        case aiohttp.ClientConnectorError():
            return NoAnswer(system_cause(error.os_error))
        case aiohttp.ConnectionTimeoutError():
            return NoAnswer("connecting timed out")
        case TimeoutError():
            return NoAnswer("it did not answer in time", sent=True)
        case aiohttp.ClientResponseError():
            return NoAnswer("it does not answer like an API server", sent=True)
    return NoAnswer("the connection broke", sent=True)


def system_cause(error: OSError) -> str:
    """Put an error of a socket or of TLS into a few words."""
    if isinstance(error, ssl.SSLError):
        return f"the TLS handshake failed ({error.reason})"
    if error.errno and error.errno > 0:
        return os.strerror(error.errno).lower()
    return (error.strerror or "the connection was closed").lower()


class Transport:
    """The HTTP connections to one API server."""

    def __init__(self, endpoint: Endpoint, files: PrivateFiles, limits: Limits) -> None:
        self._endpoint = endpoint
        self._files = files
        self._limits = limits
        self._headers = CIMultiDict(_common_headers(endpoint))
        # A TLS connection keeps the client certificate that opened it, so each certificate gets a
        # client of its own.
        self._clients: dict[bytes, ApiClient] = {}
        self.clock = ServerClock()

    async def send(self, request: Request, credential: Credential, read_timeout: float) -> Response:
        """Send a request once, and return the answer.

        `read_timeout` bounds the wait for an answer to begin, or to go on. Raises NoAnswer.
        """
        limits = self._limits
        client = await self._client(credential)
        headers = self._headers.copy()
        headers["Accept"], headers["Content-Type"] = request.accept, request.content_type
        if credential.authorization:
            headers["Authorization"] = credential.authorization
        if request.stream:
            timeout = aiohttp.ClientTimeout(limits.watch + read_timeout, limits.connect)
        elif request.path.startswith("/openapi/"):
            # OpenAPI documents are megabytes, so there is a read timeout but no total timeout.
            timeout = aiohttp.ClientTimeout(None, limits.connect, read_timeout)
        elif request.writes_chart_object:
            total, silence = limits.attempt + _WEBHOOK_TIMEOUT, read_timeout + _WEBHOOK_TIMEOUT
            timeout = aiohttp.ClientTimeout(total, limits.connect, silence)
        else:
            timeout = aiohttp.ClientTimeout(limits.attempt, limits.connect, read_timeout)
        try:
            with anyio.fail_after(limits.connect + read_timeout if request.stream else None):
                reply = await self._request(client, request, headers, timeout)
            self.clock.set(reply.headers.get("Date", ""))
            if request.stream and reply.status == 200:
                return Response(200, stream=_Stream(reply))
            body = await reply.read()
            retry_after = self.clock.retry_after(reply.headers.get("Retry-After"))
            return Response(reply.status, body, retry_after)
        except _CONNECTION_ERRORS as error:
            raise explain_connection_error(error, self._endpoint.proxy) from None

    async def close(self) -> None:
        """Close all connections."""
        for client in self._clients.values():
            await client.close()

    async def _request(
        self,
        client: ApiClient,
        request: Request,
        headers: CIMultiDict[str],
        timeout: aiohttp.ClientTimeout,
    ) -> aiohttp.ClientResponse:
        # Not `call_api`, which keeps only one of several `Impersonate-Group` headers.
        return await client.request(  # type: ignore[no-any-return]
            request.method,
            self._endpoint.server + request.path,
            query_params=request.query,
            headers=headers,  # type: ignore[arg-type]
            body=request.body,
            _preload_content=False,
            _request_timeout=timeout,
        )

    async def _client(self, credential: Credential) -> ApiClient:
        if client := self._clients.get(credential.identity):
            return client
        endpoint = self._endpoint
        authority = str(self._files.authority) if endpoint.ca else None
        tls = self._tls(authority, credential)
        configuration = Configuration(host=endpoint.server, ssl_ca_cert=authority)
        configuration.tls_server_name = endpoint.tls_server_name
        if endpoint.proxy and endpoint.proxy.startswith("socks5:"):
            connector: aiohttp.TCPConnector = SocksConnector(
                endpoint.proxy, tls, endpoint.tls_server_name
            )
        else:
            connector = aiohttp.TCPConnector(limit=0, ssl=tls)
            configuration.proxy = endpoint.proxy
        client = self._clients[credential.identity] = ApiClient(configuration)
        # A Configuration cannot take a TLS context, so the client gets a pool that has ours.
        # The pool has no limit, because our session limits requests and watches must not queue.
        unused = client.rest_client.pool_manager
        client.rest_client.pool_manager = aiohttp.ClientSession(
            connector=connector,
            trust_env=False,  # aiohttp has proxy rules of its own, and would read ~/.netrc.
            read_bufsize=_READ_BUFFER,
            trace_configs=[_lock_check()],
        )
        await unused.close()
        return client

    def _tls(self, authority: str | None, credential: Credential) -> ssl.SSLContext:
        """Return a TLS context that trusts what Go does, so that we reach what Helm reaches."""
        try:
            context = ssl.create_default_context(cafile=authority)
            if credential.identity:
                context.load_cert_chain(self._files.identity)
        except ssl.SSLError as error:
            server = self._endpoint.server
            cause = f"cannot load the certificates for {server}: {error.reason or error}"
            hint = "Check that they are PEM, and that the key belongs to the client certificate."
            raise NoCredentials(cause, hint) from None
        # The CA certificates of older clusters fail the strict checks.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        # Trust an intermediate CA without its root.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        if self._endpoint.insecure:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        return context


class _Stream:
    """The body of a watch."""

    def __init__(self, reply: aiohttp.ClientResponse) -> None:
        self._reply = reply

    async def lines(self) -> AsyncGenerator[bytes, None]:
        """Yield each whole line as it arrives."""
        unfinished = b""
        with suppress(*_CONNECTION_ERRORS):
            async for chunk in self._reply.content.iter_any():
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                for line in filter(None, lines):
                    yield line

    def close(self) -> None:
        """Close the connection."""
        self._reply.close()


def _lock_check() -> aiohttp.TraceConfig:
    """Return a hook that checks the task's locks again as a request's headers are sent.

    A lock can lapse while the connection is being opened.
    """

    async def check(*_: object) -> None:
        if not fence.is_open():
            raise NoAnswer("a lock may have lapsed", sent=True)

    config = aiohttp.TraceConfig()
    config.on_request_headers_sent.append(check)
    return config


def _common_headers(endpoint: Endpoint) -> Iterator[tuple[str, str]]:
    yield "User-Agent", "fleetdeploy"  # Also the field manager of our writes.
    yield "Accept-Encoding", "gzip" if endpoint.compression else "identity"
    if impersonated := endpoint.impersonation:
        yield "Impersonate-User", impersonated.user
        if impersonated.uid:
            yield "Impersonate-Uid", impersonated.uid
        yield from (("Impersonate-Group", group) for group in impersonated.groups)
        for key, values in impersonated.extra.items():
            yield from ((f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values)
