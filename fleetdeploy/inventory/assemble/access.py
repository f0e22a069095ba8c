"""Works out how each cluster is reached."""

import base64
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fleetdeploy.inventory.parse import files
from fleetdeploy.inventory.parse.document import value_of
from fleetdeploy.inventory.parse.errors import Consequence, ProblemError, Report, file_of
from fleetdeploy.inventory.parse.names import parse_url
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.resolve.scope import Scope
from fleetdeploy.inventory.schema.spec import ClusterSpec, KubeconfigSpec
from fleetdeploy.masking.credentials import named_values
from fleetdeploy.model.fleet import (
    Access,
    DirectAccess,
    InClusterAccess,
    KubeconfigAccess,
    PrintedKubeconfig,
)
from fleetdeploy.objects.conditions import mappings

_CREDENTIAL = re.compile(r"(token|password|secret|key|key-data)$", re.IGNORECASE)

_PEM = "-----BEGIN "


def cluster_access(spec: ClusterSpec, resolver: Resolver, scope: Scope) -> Access:
    """Return how to reach a cluster. Raises ProblemError if its entry gives several ways."""
    direct = spec.gives("server", "token", "ca_file", "ca_data")
    ways = [direct, spec.gives("context", "kubeconfig"), ["inCluster"] if spec.in_cluster else []]
    keys = [f"`{way[0]}`" for way in ways if way]
    if len(keys) > 1:
        raise ProblemError(
            f"{' and '.join(keys)} are different ways to reach a cluster",
            "Use a kubeconfig, or `server` with `token`, or `inCluster`.",
        )
    if spec.in_cluster:
        return InClusterAccess()
    if direct:
        return _direct(spec, resolver, scope)
    context = resolver.public(spec.context, scope) if spec.context else spec.name
    if not context or not context.isprintable():
        raise ProblemError("`context` is not a name", "See `kubectl config get-contexts`.")
    if isinstance(spec.kubeconfig, KubeconfigSpec):
        return _printed_access(
            spec.kubeconfig, context, resolver, scope, context_given=bool(spec.context)
        )
    # A variable may hold a list of files, as KUBECONFIG does.
    lists = [(resolver.word(template, scope), template.line) for template in spec.kubeconfig]
    names = [(name, line) for text, line in lists for name in text.split(os.pathsep) if name]
    if lists and not names:
        raise ProblemError("`kubeconfig` is empty", "Name a file, or remove the key.")
    return KubeconfigAccess(context, tuple(resolver.locate(name, line)[0] for name, line in names))


def identity(access: Access) -> str:
    """Return a key that is equal for cluster entries that visibly point to the same cluster."""
    match access:
        case KubeconfigAccess(context, files, printed):
            return repr((context, [os.path.normpath(file) for file in files], hash(printed)))
        case DirectAccess(server):
            return server.lower().rstrip("/").removesuffix(":443")
        case InClusterAccess():
            return "in-cluster"


def _direct(spec: ClusterSpec, resolver: Resolver, scope: Scope) -> DirectAccess:
    if not spec.gives("server"):
        raise ProblemError("`server` is missing", "A token or a CA needs the API server's URL.")
    if len(spec.gives("ca_file", "ca_data")) > 1:
        raise ProblemError("`caFile` and `caData` say the same thing", "Give only one.")
    token = ca_file = ca_data = None
    catching = resolver.report.catching
    if spec.token:
        with catching(spec.token.line):
            token = resolver.credential(spec.token, scope).strip()
            resolver.secrets.add(token)
            if not token or not token.isprintable():
                cause = "`token` is empty, or has several lines"
                raise ProblemError(cause, "Check where it comes from.")
    if spec.ca_file:
        with catching():
            ca_file = resolver.existing_file(spec.ca_file, scope)
    if spec.ca_data:
        with catching(spec.ca_data.line):
            ca_data = _certificate(resolver.text(spec.ca_data, scope))
    if spec.server is None:
        raise Consequence
    server = resolver.text(spec.server, scope)
    if parse_url(server, "`server`", spec.server.line).username is not None:
        raise ProblemError("`server` holds credentials", "Use `token`.", spec.server.line)
    return DirectAccess(server, token, ca_file, ca_data)


def _certificate(text: str) -> str:
    with suppress(ValueError):
        if _PEM in text or _PEM.encode() in base64.b64decode(text):
            return text
    raise ProblemError(
        "`caData` is not a certificate", "Give it in PEM, or in PEM and then base64."
    )


def _printed_access(
    spec: KubeconfigSpec, context: str, resolver: Resolver, scope: Scope, *, context_given: bool
) -> KubeconfigAccess:
    """Run the program that prints a cluster's kubeconfig, and mask the credentials in it.

    If the inventory gives no context, a kubeconfig's only context is used, whatever it is called.
    """
    output = resolver.output(spec.command, scope)
    text = files.yaml_text(output.content, output.name)
    root = files.parse_document(text, output.name)
    # Discard the problems here. They are reported when the kubeconfig is used, in messages that do
    # not quote it.
    config = value_of(root, Report(output.name), imported=True) if root else None
    if not isinstance(config, dict):
        hint = "The program must print one, and not write a file."
        raise ProblemError(f"{output.name} is not a kubeconfig", hint, spec.line)
    resolver.secrets.update(_credentials(config.get("users")))
    contexts = mappings(config.get("contexts"))
    if not context_given and len(contexts) == 1:
        context = str(contexts[0].get("name") or context)
    file = Path(file_of(spec.line)).absolute()
    return KubeconfigAccess(context, printed=PrintedKubeconfig(output.name, file, text.encode()))


def _credentials(part: object) -> Iterator[str]:
    """Yield the credentials in a part of a kubeconfig.

    Only these are masked, because masking the whole kubeconfig would hide the clusters' names.
    """
    if isinstance(part, dict):
        # An item of an exec plugin's `env` has the form {name: ..., value: ...}.
        pairs = [*part.items(), (str(part.get("name")), part.get("value"))]
        children = list(part.values())
    elif isinstance(part, list):
        # In an exec plugin's `args`, a flag such as `--token` names the value.
        pairs = list(named_values([str(item) for item in part if isinstance(item, str | int)]))
        children = part
    else:
        return
    for name, value in pairs:
        if isinstance(value, str | int) and _CREDENTIAL.search(name):
            yield str(value)
    for child in children:
        yield from _credentials(child)
