"""A real OCI registry on loopback: Debian's docker-registry. A plugin, for the tests of charts.

registry     `.open` is an `oci://` address on plain HTTP. `.private` serves the same charts over
             TLS, to a client with a certificate and a password. `.push(archive)` adds a chart.

Without one on PATH, the package is unpacked into the user's cache. That needs apt, but not root.
"""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

import bcrypt
import pytest
import yaml

from tests.support.debian import unpacked
from tests.support.repository import PASSWORD, USERNAME, plain_helm
from tests.support.waiting import eventually

_PACKAGE = "docker-registry"


def registry_program():
    return shutil.which(_PACKAGE) or unpacked(_PACKAGE)[0] / "usr/bin" / _PACKAGE


@contextmanager
def _serving(storage, folder, http=None, **settings):
    """Our own configuration, as the package's listens on every interface."""
    config, log = folder / "config.yaml", folder / "log"
    settings |= {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(storage)}},
        "http": {"addr": "127.0.0.1:0", **(http or {})},
    }
    config.write_text(yaml.safe_dump(settings))
    command = [registry_program(), "serve", config]
    # No REGISTRY_* variable may override it. Version 3 exports traces unless told not to.
    env = {"PATH": os.defpath, "OTEL_TRACES_EXPORTER": "none"}
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output, env=env) as process,
    ):

        def address():
            if process.poll() is not None:
                pytest.fail(f"the registry did not start:\n{log.read_text()}")
            return re.search(r"listening on (127\.0\.0\.1:\d+)", log.read_text())

        try:
            yield eventually(address)[1]
        finally:
            process.kill()


@dataclass
class Registry:
    open: str
    private: str

    def push(self, archive):
        """Returns the digest of the chart's manifest."""
        printed = plain_helm("push", archive, self.open, "--plain-http", stderr=subprocess.STDOUT)
        return re.search(r"Digest: (\S+)", printed)[1]


@pytest.fixture(scope="module")
def registry_hosts(tmp_path_factory, chart_tls):
    storage, first, second = (tmp_path_factory.mktemp("registry") for _ in range(3))
    users = second / "htpasswd"
    users.write_text(f"{USERNAME}:{bcrypt.hashpw(PASSWORD.encode(), bcrypt.gensalt(4)).decode()}\n")
    server = str(chart_tls.server_file)
    tls = {"certificate": server, "key": server, "clientcas": [str(chart_tls.ca_file)]}
    auth = {"htpasswd": {"realm": "charts", "path": str(users)}}
    with (
        _serving(storage, first) as open_host,
        _serving(storage, second, http={"tls": tls}, auth=auth) as private_host,
    ):
        yield open_host, private_host


@pytest.fixture
def registry(registry_hosts, unique):
    return Registry(*(f"oci://{host}/{unique}" for host in registry_hosts))
