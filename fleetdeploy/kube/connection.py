"""Opens and closes one cluster's client, with its credentials and its connections."""

import shutil
import tempfile
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

import anyio

from fleetdeploy.kube.auth.credentials import Credentials, PrivateFiles
from fleetdeploy.kube.auth.kubeconfig import resolve
from fleetdeploy.kube.auth.plugin import has_terminal, shared_logins
from fleetdeploy.kube.client import Kube
from fleetdeploy.kube.http.session import Session
from fleetdeploy.kube.http.transport import Transport
from fleetdeploy.kube.limits import Limits
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.fleet import Cluster
from fleetdeploy.system.tasks import background


@asynccontextmanager
async def connect(
    cluster: Cluster,
    folder: Path,
    on_secret: Callable[[Iterable[str]], None],
    limits: Limits = Limits(),  # noqa: B008 (it is frozen)
) -> AsyncIterator[Kube]:
    """Yield a cluster's client, which opens no connection until its first request.

    If there is a terminal, the cluster's credential plugin is run on it first. Raises InputError.
    """
    endpoint = resolve(cluster.access)
    if plugin := endpoint.login.plugin:
        if has_terminal():
            await shared_logins().on_terminal(plugin, limits)
        elif plugin.interactive_mode == "Always":
            cause = f"the credential plugin of cluster {cluster.name} needs a terminal"
            hint = "Run this on one, or log in first and set `interactiveMode: IfAvailable`."
            raise InputError(Problem(cause, hint))
    files = PrivateFiles(endpoint, Path(tempfile.mkdtemp(prefix="access-", dir=folder)).absolute())
    credentials = Credentials(endpoint, files, on_secret, limits)
    transport = Transport(endpoint, files, limits)
    try:
        async with background() as tasks:
            tasks.start_soon(credentials.keep_fresh)
            session = Session(endpoint, transport, credentials, limits, on_secret)
            tasks.start_soon(session.monitor)
            yield Kube(session)
    finally:
        shutil.rmtree(files.folder, ignore_errors=True)
        with anyio.move_on_after(limits.connect, shield=True):
            await transport.close()
