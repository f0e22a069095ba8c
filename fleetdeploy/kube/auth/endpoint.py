"""Describes how to reach one API server: its address, its proxy and the login."""

import ipaddress
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, field
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from fleetdeploy.masking import credentials
from fleetdeploy.model.objects import Json

_TELEPORT = re.compile(r"--(?:kube|teleport)-cluster[= ](\S+)")

Material = bytes | Path
"""A credential itself, or the file that holds it and may be replaced while we run."""

_DEFAULT_PORTS = {"https": 443, "http": 80}
_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")


@dataclass(frozen=True, slots=True)
class Plugin:
    """A kubeconfig's `exec` entry."""

    api_version: str
    command: str
    args: tuple[str, ...] = field(default=(), repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    install_hint: str | None = None
    cluster_info: Json | None = field(default=None, repr=False)
    """Set when the plugin asks for it with `provideClusterInfo`."""
    interactive_mode: str = "IfAvailable"
    """Whether the plugin reads standard input: `Never`, `IfAvailable` or `Always`."""

    @property
    def key(self) -> str:
        """A key that is equal for identical `exec` entries, so that they can share one login.

        The key may hold secrets.
        """
        return json.dumps(astuple(self), sort_keys=True)


@dataclass(frozen=True, slots=True)
class Login:
    """The source of a cluster's credentials."""

    token: Material | None = field(default=None, repr=False)
    certificate: Material | None = field(default=None, repr=False)
    key: Material | None = field(default=None, repr=False)
    basic: tuple[str, str] | None = field(default=None, repr=False)
    plugin: Plugin | None = None
    renewal_hint: str | None = None
    """What to do when the server rejects this login, if that is not obvious."""


@dataclass(frozen=True, slots=True)
class Impersonation:
    """The user that requests act as, from a kubeconfig's `as` fields."""

    user: str
    uid: str = ""
    groups: tuple[str, ...] = ()
    extra: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Endpoint:
    """All that is needed to connect to one API server."""

    server: str
    """The server's URL, normalised so that two spellings of one address are equal."""
    ca: bytes | None = field(default=None, repr=False)
    """The certificate authority, as PEM. None means the system's authorities."""
    insecure: bool = False
    tls_server_name: str | None = None
    proxy: str | None = field(default=None, repr=False)
    """From `proxy-url` or the environment. It may hold a password."""
    compression: bool = True
    login: Login = Login()
    impersonation: Impersonation | None = None

    @property
    def route(self) -> tuple[str | None, ...]:
        """All that decides which cluster a request reaches.

        One address can lead to several clusters: through proxies, or by Teleport's login.
        """
        words = " ".join(self.login.plugin.args) if self.login.plugin else ""
        return self.server, self.proxy, self.tls_server_name, *_TELEPORT.findall(words)


def normalised_server(server: str) -> str:
    """Return a server's URL in normal form, without a default port or a trailing slash.

    A path is kept, because gateways such as Rancher route by it. Raises ValueError.
    """
    url = _parsed(server, ("https", "http"), "the server")
    if url.username or url.query or url.fragment:
        raise ValueError("the server's URL may not hold a user, a query or a fragment")
    host = url_host(str(url.hostname))
    port = "" if url.port in (None, _DEFAULT_PORTS[url.scheme]) else f":{url.port}"
    return f"{url.scheme}://{host}{port}{url.path.rstrip('/')}"


def url_host(host: str) -> str:
    """Return a host as a URL spells it, which puts an IPv6 address in brackets."""
    return f"[{host}]" if ":" in host else host


def proxy_for(server: str, proxy_url: str, environ: Mapping[str, str]) -> str | None:
    """Return the proxy that leads to a server, if any.

    `proxy-url` always applies. HTTPS_PROXY and HTTP_PROXY do not apply to loopback, or to the
    hosts in NO_PROXY.
    """
    if proxy_url:
        return _proxy(proxy_url, "proxy-url")
    url = urlsplit(server)
    variable = f"{url.scheme.upper()}_PROXY"
    proxy = environ.get(variable) or environ.get(variable.lower())
    host, port = url.hostname or "", url.port or _DEFAULT_PORTS[url.scheme]
    exempt = (environ.get("NO_PROXY") or environ.get("no_proxy") or "").lower().split(",")
    if not proxy or _is_loopback(host) or any(_covers(e.strip(), host, port) for e in exempt):
        return None
    return _proxy(proxy, variable)


def _proxy(text: str, what: str) -> str:
    url = _parsed(text, _PROXY_SCHEMES, what)
    # Go treats socks5 like socks5h: with either, the proxy resolves the server's name.
    return url._replace(scheme=url.scheme.replace("socks5h", "socks5")).geturl()


def _parsed(text: str, schemes: Sequence[str], what: str) -> SplitResult:
    """Parse a URL that must use one of `schemes`, of which the first is the default.

    Errors do not quote the URL, because it may hold a password.
    """
    text = text.strip()
    url = credentials.split_url(text if "://" in text else f"{schemes[0]}://{text}")
    if url is None or not _is_valid_host(url.hostname or ""):
        raise ValueError(f"{what} is not a valid URL")
    if url.scheme not in schemes:
        known = ", ".join(f"{scheme}://" for scheme in schemes)
        raise ValueError(f"{what} uses {url.scheme}://, but only these work: {known}")
    return url


def _is_valid_host(host: str) -> bool:
    with suppress(UnicodeError):
        return bool(host.encode("idna"))
    return False


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _covers(entry: str, host: str, port: int) -> bool:
    """Tell whether an entry of NO_PROXY covers a host and port."""
    if entry == "*":
        return True
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    name = entry.removesuffix(f":{port}").strip("[]")
    if name.startswith(("*.", ".")):
        return host.endswith(name.removeprefix("*"))
    return bool(name) and (host == name or host.endswith(f".{name}"))
