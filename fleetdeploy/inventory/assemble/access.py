"""Works out how each cluster is reached."""

import base64
import os
from contextlib import suppress

from fleetdeploy.inventory.assemble.printed_kubeconfig import printed_access
from fleetdeploy.inventory.parse.addresses import parse_url
from fleetdeploy.inventory.parse.report import Consequence, Mistake
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.resolve.scope import Scope
from fleetdeploy.inventory.schema.spec import ClusterSpec, KubeconfigSpec
from fleetdeploy.model.fleet import Access, DirectAccess, InClusterAccess, KubeconfigAccess

_PEM = "-----BEGIN "


def cluster_access(spec: ClusterSpec, resolver: Resolver, scope: Scope) -> Access:
    direct = spec.gives("server", "token", "ca_file", "ca_data")
    ways = [direct, spec.gives("context", "kubeconfig"), ["inCluster"] if spec.in_cluster else []]
    if len(keys := [f"`{way[0]}`" for way in ways if way]) > 1:
        raise Mistake(
            f"{' and '.join(keys)} are different ways to reach a cluster",
            "Use a kubeconfig, or `server` with `token`, or `inCluster`.",
        )
    if spec.in_cluster:
        return InClusterAccess()
    if direct:
        return _direct(spec, resolver, scope)
    context = resolver.public(spec.context, scope) if spec.context else spec.name
    if not context or not context.isprintable():
        raise Mistake("`context` is not a name", "See `kubectl config get-contexts`.")
    if isinstance(spec.kubeconfig, KubeconfigSpec):
        return printed_access(spec.kubeconfig, context, resolver, scope, named=bool(spec.context))
    # A variable may hold a list of files, as KUBECONFIG does.
    lists = [(resolver.word(template, scope), template.line) for template in spec.kubeconfig]
    files = [(name, line) for text, line in lists for name in text.split(os.pathsep) if name]
    if lists and not files:
        raise Mistake("`kubeconfig` is empty", "Name a file, or remove the key.")
    return KubeconfigAccess(context, tuple(resolver.locate(*file)[0] for file in files))


def identity(access: Access) -> str:
    """Equal for two entries that the file alone shows to be one cluster."""
    match access:
        case KubeconfigAccess(context, files, printed):
            return repr((context, [os.path.normpath(file) for file in files], hash(printed)))
        case DirectAccess(server):
            return server.lower().rstrip("/").removesuffix(":443")
        case InClusterAccess():
            return "in-cluster"


def _direct(spec: ClusterSpec, resolver: Resolver, scope: Scope) -> DirectAccess:
    if not spec.gives("server"):
        raise Mistake("`server` is missing", "A token or a CA needs the API server's URL.")
    if len(spec.gives("ca_file", "ca_data")) > 1:
        raise Mistake("`caFile` and `caData` say the same thing", "Give only one.")
    token = ca_file = ca_data = None
    catching = resolver.report.catching
    if spec.token:
        with catching(spec.token.line):
            token = resolver.credential(spec.token, scope).strip()
            resolver.secrets.add(token)
            if not token or not token.isprintable():
                raise Mistake(
                    "`token` is empty, or has several lines", "Check where it comes from."
                )
    if spec.ca_file:
        with catching():
            ca_file = resolver.existing_file(spec.ca_file, scope)
    if spec.ca_data:
        with catching(spec.ca_data.line):
            ca_data = _certificate(resolver.text(spec.ca_data, scope))
    if spec.server is None:
        raise Consequence
    server = resolver.text(spec.server, scope)
    if parse_url(server, "`server`", spec.server.line, ("https", "http")).username is not None:
        raise Mistake("`server` holds credentials", "Use `token`.", line=spec.server.line)
    return DirectAccess(server, token, ca_file, ca_data)


def _certificate(text: str) -> str:
    with suppress(ValueError):
        if _PEM in text or _PEM.encode() in base64.b64decode(text):
            return text
    raise Mistake("`caData` is not a certificate", "Give it in PEM, or in PEM and then base64.")
