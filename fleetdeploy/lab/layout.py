"""Names the files in a lab's folder, through which its processes and its users share state."""

import json
import random
import shutil
import socket
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

LOOPBACK = "127.0.0.1"


class Folder:
    """The paths of a lab's files."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.kubeconfig = root / "kubeconfig"
        self.settings = root / "lab.json"
        self.data = root / "lab-data"
        self.ca_certificate = self.data / "ca.crt"
        self.ca_key = self.data / "ca.key"
        self.server_identity = self.data / "server.pem"
        """The certificate and key that the API servers and the node present."""
        self.tokens = self.data / "tokens.csv"

    def controllers_kubeconfig(self, cluster: str) -> Path:
        """Return the kubeconfig of a cluster's controller manager."""
        return self.data / f"{cluster}.kubeconfig"

    def signing_key(self, cluster: str) -> Path:
        """Return the file of the key that signs a cluster's service-account tokens."""
        return self.data / f"{cluster}-service-accounts.key"

    def log(self, component: str) -> Path:
        """Return a component's log file."""
        return self.data / f"{component}.log"

    def pid(self, component: str) -> Path:
        """Return the file that identifies a component's process."""
        return self.data / f"{component}.pid"

    def keep_down(self, component: str) -> Path:
        """Return the file that keeps the supervisor from starting a component."""
        return self.data / f"{component}.hold"

    def remove(self) -> None:
        """Remove the lab's own files, and the folder unless it holds anything else."""
        shutil.rmtree(self.data, ignore_errors=True)
        self.kubeconfig.unlink(missing_ok=True)
        self.settings.unlink(missing_ok=True)
        with suppress(OSError):
            self.root.rmdir()


@dataclass(frozen=True)
class Settings:
    """Where the programs are, and the ports they keep for the life of the lab."""

    programs: str
    etcd_port: int
    etcd_peer_port: int
    api_ports: dict[str, int]
    node_ports: dict[str, int]

    @property
    def etcd_url(self) -> str:
        """The address at which etcd serves the API servers."""
        return f"http://{LOOPBACK}:{self.etcd_port}"

    @classmethod
    def choose(cls, programs: Path, clusters: Sequence[str]) -> Self:
        """Choose free ports for a new lab."""
        ports = _free_ports()
        return cls(
            programs=str(programs),
            etcd_port=next(ports),
            etcd_peer_port=next(ports),
            api_ports={name: next(ports) for name in clusters},
            node_ports={name: next(ports) for name in clusters},
        )

    @classmethod
    def load(cls, folder: Folder) -> Self:
        """Read the settings in a lab's folder."""
        return cls(**json.loads(folder.settings.read_text())["lab"])

    def save(self, folder: Folder) -> None:
        """Write the settings into a lab's folder."""
        folder.settings.write_text(json.dumps({"formatVersion": 1, "lab": asdict(self)}))


def _free_ports() -> Iterator[int]:
    # Stay below the ephemeral ports, so that no outgoing connection takes the port of a server
    # while it restarts.
    candidates = list(range(12000, 30000))
    random.SystemRandom().shuffle(candidates)
    for port in candidates:
        with socket.socket() as probe:
            try:
                probe.bind((LOOPBACK, port))
            except OSError:
                continue
        yield port
