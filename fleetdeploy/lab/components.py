"""The processes of a lab, and their command lines."""

import sys
from dataclasses import dataclass

from fleetdeploy.lab.layout import LOOPBACK, Folder, Settings

SUPERVISOR = "supervisor"
NO_WATCH_LIST = "--feature-gates=WatchList=false"
"""The API server flag that turns off `WatchList`, which conda-forge's etcd 3.4 cannot support.

That etcd cannot tell an API server that its cache is up to date. With `WatchList`, a watch that
names no resourceVersion waits for that signal, and so fails for any kind that rarely changes.
"""

_CONTROLLERS = (
    "clusterrole-aggregation",
    "cronjob",
    "daemonset",
    "deployment",
    "disruption",
    "garbage-collector",
    "job",
    "namespace",
    "persistentvolume-binder",
    "persistentvolume-protection",
    "persistentvolumeclaim-protection",
    "replicaset",
    "replicationcontroller",
    "resourcequota",
    "root-ca-certificate-publisher",
    "serviceaccount",
    "serviceaccount-token",
    "statefulset",
    "ttl-after-finished",
)


@dataclass(frozen=True)
class Component:
    """One process of a lab, and how it is started."""

    name: str
    command: list[str]
    needs_cluster: str | None = None
    """The cluster whose API server must be ready before this component starts."""


def api_server_name(cluster: str) -> str:
    """Return the name of the component that is a cluster's API server."""
    return f"{cluster}-apiserver"


def components(folder: Folder) -> list[Component]:
    """Return etcd, the node, and each cluster's API server and controller manager."""
    settings = Settings.load(folder)
    node = [sys.executable, "-m", "fleetdeploy.lab.node", str(folder.root)]
    found = [Component("etcd", _etcd(folder, settings)), Component("node", node)]
    for cluster in settings.api_ports:
        found += [
            Component(api_server_name(cluster), _api_server(folder, settings, cluster)),
            Component(f"{cluster}-controllers", _controllers(folder, settings, cluster), cluster),
        ]
    return found


def _etcd(folder: Folder, settings: Settings) -> list[str]:
    peers = f"http://{LOOPBACK}:{settings.etcd_peer_port}"
    return [
        f"{settings.programs}/etcd",
        f"--data-dir={folder.data / 'etcd'}",
        f"--listen-client-urls={settings.etcd_url}",
        f"--advertise-client-urls={settings.etcd_url}",
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
        "--unsafe-no-fsync",
        "--logger=zap",
        "--log-level=error",
    ]


def _api_server(folder: Folder, settings: Settings, cluster: str) -> list[str]:
    return [
        f"{settings.programs}/kube-apiserver",
        f"--etcd-servers={settings.etcd_url}",
        f"--etcd-prefix=/{cluster}",
        NO_WATCH_LIST,
        f"--secure-port={settings.api_ports[cluster]}",
        f"--bind-address={LOOPBACK}",
        f"--advertise-address={LOOPBACK}",
        "--permit-address-sharing",
        f"--tls-cert-file={folder.server_identity}",
        f"--tls-private-key-file={folder.server_identity}",
        f"--client-ca-file={folder.ca_certificate}",
        f"--token-auth-file={folder.tokens}",
        "--authorization-mode=RBAC",
        "--service-account-issuer=https://kubernetes.default.svc",
        f"--service-account-key-file={folder.signing_key(cluster)}",
        f"--service-account-signing-key-file={folder.signing_key(cluster)}",
        f"--kubelet-certificate-authority={folder.ca_certificate}",
        "--kubelet-preferred-address-types=InternalIP",
        "--allow-privileged",
        # The server dials Services and webhooks; none of that may leave loopback.
        "--service-cluster-ip-range=127.64.0.0/16",
        # Webhooks are off for that reason too. No node controller would lift a new node's taint.
        "--disable-admission-plugins="
        "MutatingAdmissionWebhook,ValidatingAdmissionWebhook,TaintNodesByCondition",
        "--endpoint-reconciler-type=none",
        "--enable-priority-and-fairness=false",
        "--profiling=false",
    ]


def _controllers(folder: Folder, settings: Settings, cluster: str) -> list[str]:
    return [
        f"{settings.programs}/kube-controller-manager",
        f"--kubeconfig={folder.controllers_kubeconfig(cluster)}",
        "--controllers=" + ",".join(f"{name}-controller" for name in _CONTROLLERS),
        f"--root-ca-file={folder.ca_certificate}",
        f"--service-account-private-key-file={folder.signing_key(cluster)}",
        f"--flex-volume-plugin-dir={folder.data / 'volume-plugins'}",
        "--pvclaimbinder-sync-period=3s",
        "--secure-port=0",
        "--leader-elect=false",
        "--kube-api-qps=500",
        "--kube-api-burst=1000",
    ]
