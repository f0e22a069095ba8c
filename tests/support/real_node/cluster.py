"""Starting the real node, and what a test can do with it."""

import os
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import trustme
import yaml

from fleetdeploy.lab import Lab, credentials
from fleetdeploy.lab.layout import LOOPBACK, Folder, Settings
from fleetdeploy.objects.conditions import terminating
from tests.support.api import Cluster
from tests.support.real_node import components, programs
from tests.support.real_node.components import CONTEXT, NODE_NAME, SECOND_CONTEXT, STORAGE
from tests.support.real_node.registry import Registry, send
from tests.support.real_node.relay import Relay
from tests.support.real_node.sandbox import FIRST_ID, Sandbox
from tests.support.servers import serving
from tests.support.waiting import eventually


class Node(Cluster):
    def __init__(self, lab, sandbox, registry):
        super().__init__(lab, CONTEXT)
        self.registry = registry
        self.in_network = sandbox.in_network
        self.shell = sandbox.run
        self._sandbox = sandbox

    def start_second_cluster(self):
        """Start another API server that pods can reach. It has no controllers and no node."""
        folder = self.lab.folder
        port = Settings.load(folder).api_ports[SECOND_CONTEXT]
        command = components.api_server(folder, SECOND_CONTEXT, port)
        self._sandbox.start(command, folder.log(SECOND_CONTEXT))
        eventually(lambda: self.lab.serves(SECOND_CONTEXT), timeout=240)
        return Cluster(self.lab, SECOND_CONTEXT)

    def processes(self):
        """Everything that runs in the sandbox's pods."""
        return psutil.Process(self._sandbox.pid).children(recursive=True)

    def fetch(self, service, namespace, path="/"):
        """The text at this path of the Service's first port, reached through kube-proxy."""
        # A pod that has been replaced can answer until it has ended.
        eventually(lambda: not any(map(terminating, self.list("Pod", namespace))))
        spec = self.get("Service", service, namespace)["spec"]
        address = f"{spec['clusterIP']}:{spec['ports'][0]['port']}"
        answer = eventually(lambda: self.in_network(ask, address, path))
        assert answer.status == 200, answer
        return answer.body.decode()

    @contextmanager
    def running(self, *command, **options):
        """A program of the host, with the host's files, in the node's network."""
        with self.in_network(subprocess.Popen, command, **options) as process:
            try:
                yield process
            finally:
                process.kill()


@contextmanager
def real_node():
    if os.geteuid():
        pytest.fail("The real node needs root to map its ids: see docs/lab.md.", pytrace=False)
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fleetdeploy-node-")))
        relays = {name: stack.enter_context(Relay()) for name in (CONTEXT, SECOND_CONTEXT)}
        ports = {name: relay.server_address[1] for name, relay in relays.items()}
        lab = _prepare(Folder(root), ports)
        servers = components.servers(lab.folder, ports[CONTEXT])
        clients = components.clients(lab.folder)
        for path in (root, *root.rglob("*")):
            # The programs are links to the cache's files, which must keep their owner.
            if path.is_dir() or path.stat().st_nlink == 1:
                os.chown(path, FIRST_ID, FIRST_ID)

        search = f"{root}/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        sandbox = Sandbox({"PATH": search, "LD_LIBRARY_PATH": f"{root}/lib"})
        stack.callback(sandbox.close)
        sandbox.run(components.SETUP)
        registry = sandbox.in_network(Registry, sandbox, root / "bin/busybox")
        for server in (*relays.values(), registry):
            sandbox.in_network(stack.enter_context, serving(server))

        node, processes = Node(lab, sandbox, registry), _Processes(sandbox, lab.folder)
        processes.start(servers)
        processes.wait("docker-registry", lambda: sandbox.in_network(ask, STORAGE, "/v2/"))
        for tag in "123":
            registry.image(name="busybox", tag=tag)
        processes.wait("kube-apiserver", lambda: lab.serves(CONTEXT))
        processes.start(clients)
        processes.wait("kubelet", lambda: _takes_pods(node))
        processes.wait(
            "kube-controller-manager", lambda: node.get("ServiceAccount", "default", "default")
        )
        yield node


def _prepare(folder, ports):
    """The files of a lab, so that `Lab` and all that builds on it can serve this cluster too."""
    programs.gather(folder.root)
    folder.data.mkdir()
    credentials.create(folder, ports)
    authority = trustme.CA.from_pem(folder.ca_certificate.read_bytes(), folder.ca_key.read_bytes())
    names = (LOOPBACK, components.NODE_IP, components.API_SERVICE_IP, "kubernetes.default.svc")
    authority.issue_cert(*names).private_key_and_cert_chain_pem.write_to_path(
        folder.server_identity
    )
    Settings(str(folder.root / "bin"), 2379, 2380, ports, {}).save(folder)
    lab = Lab(folder.root)
    folder.kubeconfig.touch(mode=0o600)
    folder.kubeconfig.write_text(yaml.safe_dump(lab.kubeconfig_for({"token": lab.token()})))
    return lab


class _Processes:
    def __init__(self, sandbox, folder):
        self._sandbox, self._folder, self._started = sandbox, folder, {}

    def start(self, commands):
        for command in commands:
            self._started[command[0]] = self._sandbox.start(command, self._folder.log(command[0]))

    def wait(self, name, ready):
        def check():
            for other, process in self._started.items():
                if process.poll() is not None:
                    self._fail(other, "ended")
            return ready()

        try:
            eventually(check, timeout=240)
        except AssertionError:
            self._fail(name, "is not ready")

    def _fail(self, name, what):
        log = self._folder.log(name).read_text()[-4000:]
        pytest.fail(f"The real node did not start: {name} {what}.\n{log}", pytrace=False)


def _takes_pods(node):
    found = node.get("Node", NODE_NAME)
    conditions = {each["type"]: each["status"] for each in found["status"]["conditions"]}
    return conditions["Ready"] == "True" and not found["spec"].get("taints")


def ask(address, path):
    """None without an answer. A connection that was routed to a pod which has gone just hangs."""
    with suppress(OSError):
        return send(address, "GET", path, timeout=3)
