"""Sends one request, once. This is the only module that knows kubernetes-asyncio."""

import ssl
from collections.abc import AsyncGenerator, Iterator
from contextlib import suppress
from urllib.parse import quote

import aiohttp
import anyio
from kubernetes_asyncio.client import ApiClient, Configuration
from multidict import CIMultiDict
from yarl import URL

from fleetdeploy.kube.auth.credentials import Credential
from fleetdeploy.kube.auth.endpoint import Endpoint
from fleetdeploy.kube.auth.private_files import PrivateFiles
from fleetdeploy.kube.errors import NoCredentials
from fleetdeploy.kube.http import connection_errors, fence
from fleetdeploy.kube.http.messages import NoAnswer, Request, Response
from fleetdeploy.kube.http.server_clock import ServerClock
from fleetdeploy.kube.limits import Limits

_BROKEN = (aiohttp.ClientError, OSError)  # TimeoutError is an OSError.
_READ_BUFFER = 2 * 1024 * 1024  # Holds the largest object that etcd stores by default.
_PASSED_ON = ("Content-Type", "ETag", "Location", "Warning")
_LONGEST_ADMISSION = 30  # A webhook may take so long over one of Helm's writes.


class Transport:
    def __init__(self, endpoint: Endpoint, files: PrivateFiles, limits: Limits) -> None:
        self._endpoint = endpoint
        self._files = files
        self._limits = limits
        self._headers = CIMultiDict(_standing_headers(endpoint))
        # A connection keeps the certificate that opened it, so each has a client of its own.
        self._clients: dict[bytes, ApiClient] = {}
        self.clock = ServerClock()

    async def send(self, request: Request, credential: Credential, read_timeout: float) -> Response:
        """`read_timeout` bounds the wait for an answer to begin, or to go on. Raises NoAnswer."""
        limits = self._limits
        client = await self._client(credential)
        headers = self._headers.copy()
        headers["Accept"], headers["Content-Type"] = request.accept, request.content_type
        headers.update(request.headers)
        if credential.authorization:
            headers["Authorization"] = credential.authorization
        if request.stream:
            timeout = aiohttp.ClientTimeout(limits.watch + read_timeout, limits.connect)
        elif request.relayed:
            # No total, as OpenAPI documents are megabytes.
            silence = read_timeout + (_LONGEST_ADMISSION if request.writes else 0)
            timeout = aiohttp.ClientTimeout(None, limits.connect, silence)
        else:
            timeout = aiohttp.ClientTimeout(limits.attempt, limits.connect, read_timeout)
        try:
            with anyio.fail_after(limits.connect + read_timeout if request.stream else None):
                reply = await self._request(client, request, headers, timeout)
            self.clock.set(reply.headers.get("Date", ""))
            passed = {name: reply.headers[name] for name in _PASSED_ON if name in reply.headers}
            if request.stream and reply.status == 200:
                return Response(200, stream=_Stream(reply), headers=passed)
            body = await reply.read()
            retry_after = self.clock.retry_after(reply.headers.get("Retry-After"))
            return Response(reply.status, body, retry_after, headers=passed)
        except _BROKEN as error:
            raise connection_errors.explain(error, self._endpoint.proxy) from None

    async def close(self) -> None:
        for client in self._clients.values():
            await client.close()

    async def _request(
        self,
        client: ApiClient,
        request: Request,
        headers: CIMultiDict[str],
        timeout: aiohttp.ClientTimeout,
    ) -> aiohttp.ClientResponse:
        url, rest = self._endpoint.server + request.path, client.rest_client
        if request.relayed:
            # The library would encode a JSON body again, and follow a redirect to anywhere.
            return await rest.pool_manager.request(
                request.method,
                URL(url, encoded=True),
                data=request.body,
                headers=headers,
                timeout=timeout,
                allow_redirects=False,
                proxy=rest.proxy,
                server_hostname=rest.server_hostname,
            )
        # Not `call_api`, which keeps only one of several `Impersonate-Group` headers.
        return await client.request(  # type: ignore[no-any-return]
            request.method,
            url,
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
            from fleetdeploy.kube.http.socks import SocksConnector

            connector: aiohttp.TCPConnector = SocksConnector(
                endpoint.proxy, tls, endpoint.tls_server_name
            )
        else:
            connector = aiohttp.TCPConnector(limit=0, ssl=tls)
            configuration.proxy = endpoint.proxy
        client = self._clients[credential.identity] = ApiClient(configuration)
        # A Configuration cannot take a TLS context, so the client gets a pool that has ours.
        # It has no limit: our session has the bound, which watches bypass.
        unused = client.rest_client.pool_manager
        client.rest_client.pool_manager = aiohttp.ClientSession(
            connector=connector,
            trust_env=False,  # aiohttp has proxy rules of its own, and would read ~/.netrc.
            read_bufsize=_READ_BUFFER,
            trace_configs=[_fenced()],
        )
        await unused.close()
        return client

    def _tls(self, authority: str | None, credential: Credential) -> ssl.SSLContext:
        """Trusts what Go trusts, so that we reach every cluster that Helm does."""
        try:
            context = ssl.create_default_context(cafile=authority)
            if credential.identity:
                context.load_cert_chain(self._files.identity)
        except ssl.SSLError as error:
            server = self._endpoint.server
            cause = f"cannot load the certificates for {server}: {error.reason or error}"
            hint = "Check that they are PEM, and that the key belongs to the client certificate."
            raise NoCredentials(cause, hint) from None
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Older clusters' authorities fail it.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # An intermediate needs no root.
        if self._endpoint.insecure:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        return context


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


def _fenced() -> aiohttp.TraceConfig:
    """Connecting takes time, so the locks are asked again just as a request leaves."""

    async def check(*_: object) -> None:
        if not fence.is_open():
            raise NoAnswer("a lock may have lapsed", sent=True)

    config = aiohttp.TraceConfig()
    config.on_request_headers_sent.append(check)
    return config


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
