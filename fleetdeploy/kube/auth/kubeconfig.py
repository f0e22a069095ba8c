"""Turns a cluster's access settings into an endpoint.

This module reads files, but runs no plugin and opens no connection.
"""

import base64
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from fleetdeploy.kube.auth import endpoint
from fleetdeploy.kube.auth.endpoint import Endpoint, Impersonation, Login, Material, Plugin
from fleetdeploy.kube.auth.kubeconfig_files import Entry, Kubeconfig, read
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.fleet import Access, DirectAccess, KubeconfigAccess
from fleetdeploy.model.objects import Json

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")

_PEM = b"-----BEGIN CERTIFICATE-----"
_EXEC_GROUP = "client.authentication.k8s.io"
_URL_HINT = "Write it like https://host:6443, and a proxy like http://host:3128."
_SUCCESSORS = {"gcp": "gke-gcloud-auth-plugin", "azure": "kubelogin", "oidc": "kubectl oidc-login"}


def resolve(access: Access) -> Endpoint:
    """Return the endpoint that a cluster's access settings lead to. Raises InputError."""
    if isinstance(access, KubeconfigAccess):
        return _from_kubeconfig(access)
    if isinstance(access, DirectAccess):
        return _direct(access)
    return _in_cluster()


def contexts(files: Sequence[Path] = ()) -> list[str]:
    """Return the names of the contexts in these kubeconfigs, or in the default ones."""
    return Kubeconfig(files).names("context")


def current() -> KubeconfigAccess:
    """Return access through the current context of the default kubeconfig."""
    return KubeconfigAccess(Kubeconfig().current_context())


def default_namespace(access: KubeconfigAccess) -> str | None:
    """Return the namespace that a context names, if any."""
    context = Kubeconfig(access.files, access.printed).find("context", access.context)
    return context.get("namespace", str) or None


def _direct(access: DirectAccess) -> Endpoint:
    ca: Material | None = access.ca_file
    if access.ca_data:
        ca = access.ca_data.encode()
        if _PEM not in ca:
            with suppress(ValueError):
                ca = base64.b64decode(ca)
    return _with_token(access.server, ca, access.token.encode() if access.token else None)


def _in_cluster() -> Endpoint:
    host, port = (os.environ.get(f"KUBERNETES_SERVICE_{part}") for part in ("HOST", "PORT"))
    token = SERVICE_ACCOUNT / "token"
    if not (host and port and token.exists()):
        cause = "`inCluster` works only in a pod that has its service account's token mounted"
        raise InputError(Problem(cause, "Elsewhere, give a `context`, or a `server` and `token`."))
    server = f"https://{endpoint.url_host(host)}:{port}"
    return _with_token(server, SERVICE_ACCOUNT / "ca.crt", token)


def _with_token(address: str, ca: Material | None, token: Material | None) -> Endpoint:
    try:
        server = endpoint.normalised_server(address)
        proxy = endpoint.proxy_for(server, "", os.environ)
    except ValueError as error:
        raise InputError(Problem(str(error), _URL_HINT)) from None
    if token and not _is_tls(server):
        raise InputError(Problem(f"a token is never sent to {server} without TLS", _URL_HINT))
    return Endpoint(server, _authority(ca, server), proxy=proxy, login=Login(token))


def _from_kubeconfig(access: KubeconfigAccess) -> Endpoint:
    config = Kubeconfig(access.files, access.printed)
    context = config.find("context", access.context)
    cluster = config.find("cluster", context.get("cluster", str))
    user_name = context.get("user", str)
    user = config.find("user", user_name) if user_name else Entry(context.file, context.title, {})
    try:
        server = endpoint.normalised_server(cluster.get("server", str))
        proxy = endpoint.proxy_for(server, cluster.get("proxy-url", str), os.environ)
    except ValueError as error:
        raise cluster.error(str(error), _URL_HINT) from None
    ca = _authority(cluster.material("certificate-authority"), server)
    insecure = cluster.get("insecure-skip-tls-verify", bool)
    if ca and insecure:
        cause = "it has both a certificate authority and `insecure-skip-tls-verify`"
        raise cluster.error(cause, "Remove one of the two.")
    return Endpoint(
        server,
        ca,
        insecure=insecure,
        tls_server_name=cluster.get("tls-server-name", str) or None,
        proxy=proxy,
        compression=not cluster.get("disable-compression", bool),
        # Like client-go, send no credentials to a plain HTTP server, such as `kubectl proxy`.
        login=_login(user, cluster, ca) if _is_tls(server) else Login(),
        impersonation=_impersonation(user),
    )


def _is_tls(server: str) -> bool:
    return server.startswith("https:")


def _authority(material: Material | None, server: str) -> bytes | None:
    if material is None:
        return None
    pem = read(material, "the certificate authority")
    if _PEM not in pem:
        cause = f"the certificate authority of {server} holds no certificate"
        raise InputError(Problem(cause, f"It must be PEM, which starts with {_PEM.decode()}."))
    return pem


def _login(user: Entry, cluster: Entry, ca: bytes | None) -> Login:
    token: Material | None = user.get("token", str).encode() or None
    file = user.path("tokenFile")
    # The file wins, as it can be renewed. If it is missing, a written token is used instead.
    if file and (file.exists() or not token):
        token = file
    certificate = user.material("client-certificate")
    key = user.material("client-key") if certificate else None
    if certificate and not key:
        raise user.error("it has a client certificate, but no `client-key`")
    for material in filter(None, (token, certificate, key)):
        read(material, f"the credentials of {user.title} in")
    name = user.get("username", str)
    basic = (name, user.get("password", str)) if name else None
    if token and basic:
        raise user.error("it has both a token and a user name", "Remove one of the two.")
    # As in client-go, a credential that is written down wins over a plugin.
    if token or certificate or basic:
        return Login(token, certificate, key, basic)
    if user.get("exec", dict):
        return Login(plugin=_plugin(user.part("exec"), cluster, ca))
    if user.get("auth-provider", dict):
        return _legacy_login(user.part("auth-provider"))
    return Login()


def _legacy_login(provider: Entry) -> Login:
    name = provider.get("name", str)
    advice = f"Change the user to an `exec` plugin, such as {_SUCCESSORS.get(name, 'kubelogin')}."
    if name != "oidc":
        raise provider.error(f"Kubernetes has dropped the auth-provider {name!r}", advice)
    hint = f"Any kubectl command renews the id-token; fleetdeploy does not. {advice}"
    token = provider.part("config").get("id-token", str)
    if not token:
        raise provider.error("its oidc auth-provider has no `id-token` yet", hint)
    return Login(token.encode(), renewal_hint=hint)


def _plugin(entry: Entry, cluster: Entry, ca: bytes | None) -> Plugin:
    version, command = entry.get("apiVersion", str), entry.get("command", str)
    if version not in (f"{_EXEC_GROUP}/v1", f"{_EXEC_GROUP}/v1beta1"):
        raise entry.error(
            f"its plugin's apiVersion is {version!r}, not {_EXEC_GROUP}/v1 or v1beta1",
            "Update the tool that wrote this kubeconfig, and let it write the file again.",
        )
    if not command:
        raise entry.error("its `exec` has no `command`")
    mode = entry.get("interactiveMode", str) or "IfAvailable"
    if mode not in ("Never", "IfAvailable", "Always"):
        raise entry.error("its `interactiveMode` must be Never, IfAvailable or Always")
    return Plugin(
        api_version=version,
        command=str(entry.path("command")) if os.sep in command else command,
        args=entry.texts("args"),
        env={item.get("name", str): item.get("value", str) for item in entry.parts("env")},
        install_hint=entry.get("installHint", str) or None,
        cluster_info=_cluster_info(cluster, ca) if entry.get("provideClusterInfo", bool) else None,
        interactive_mode=mode,
    )


def _cluster_info(cluster: Entry, ca: bytes | None) -> Json:
    copied = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url")
    info = {key: cluster.fields.get(key) for key in (*copied, "disable-compression")}
    info["certificate-authority-data"] = ca and base64.b64encode(ca).decode()
    for extension in cluster.parts("extensions"):
        if extension.get("name", str) == f"{_EXEC_GROUP}/exec":
            info["config"] = extension.fields.get("extension")
    return {key: value for key, value in info.items() if value}


def _impersonation(user: Entry) -> Impersonation | None:
    extra = user.part("as-user-extra")
    wanted = Impersonation(
        user.get("as", str),
        user.get("as-uid", str),
        user.texts("as-groups"),
        {key: extra.texts(key) for key in extra.fields},
    )
    if not wanted.user and (wanted.uid or wanted.groups or wanted.extra):
        raise user.error("it impersonates groups, a uid or extras, but no user", "Add `as`.")
    values = (value for values in wanted.extra.values() for value in values)
    if not all(map(str.isprintable, (wanted.user, wanted.uid, *wanted.groups, *values))):
        raise user.error("what it impersonates has a control character in its name")
    return wanted if wanted.user else None
