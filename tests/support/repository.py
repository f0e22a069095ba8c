"""Chart repositories on loopback, and a way to fetch from them. A plugin, for the tests of charts.

charts       `await charts.get(kind, location, **source)`, `charts.store(...)`, and
             `await charts.refusal(...)` for the text of the error. Under Helm 4, or under both
             majors in a test that uses `helm_major`. `charts.commands` lists what Helm was asked;
             the test fails if `PASSWORD` is in one of them, or in a refusal.
repository   `repository(password=True, tls=True, client_certificate=True)` starts a server;
             `.publish(archive)` adds a chart to it, and `.requests` lists the paths asked for.
chart_tls    `.ca_file`, and a client's `.cert_file` and `.key_file`.
chart_keys   `.public` and `.secret` keyrings, for `package(folder, signed_by=chart_keys)`.

Tests import it before pytest loads it, hence PYTEST_DONT_REWRITE.
"""

import base64
import os
import shutil
import ssl
import subprocess
import tarfile
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import trustme
import yaml

from fleetdeploy.helm.charts.store import ChartStore
from fleetdeploy.helm.runner import Helm
from fleetdeploy.helm.workdir import Workdir
from fleetdeploy.lab import programs
from fleetdeploy.model.errors import InputError
from fleetdeploy.model.fleet import ChartSource
from tests.support.lab import chosen_helm
from tests.support.servers import serving
from tests.support.signing import SIGNER, generate_keyrings

USERNAME = "reader"
PASSWORD = "sesame:@/ #opens"
_TELLTALE = "sesame"


def plain_helm(*args, major=4, stdin=None, stderr=subprocess.PIPE):
    command = [programs.helm(major), *args]
    done = subprocess.run(
        command, input=stdin, stdout=subprocess.PIPE, stderr=stderr, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr or done.stdout
    return done.stdout


def package(folder, signed_by=None, major=4):
    out = Path(tempfile.mkdtemp(prefix="packaged-"))
    signing = ["--sign", "--key", SIGNER, "--keyring", signed_by.secret] if signed_by else []
    plain_helm("package", folder, "--destination", out, *signing, major=major)
    return next(out.glob("*.tgz"))


def tarball(folder):
    """The folder as it is, in an archive that Helm had no hand in."""
    about = yaml.safe_load((folder / "Chart.yaml").read_text())
    archive = Path(tempfile.mkdtemp(prefix="tar-")) / f"{about['name']}-{about['version']}.tgz"
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(folder, about["name"])
    return archive


def snapshot(folder):
    return {
        path: (path.lstat().st_mtime_ns, path.read_bytes() if path.is_file() else None)
        for path in folder.rglob("*")
    }


class Charts(Helm):
    """Real Helm, which also notes its command lines."""

    def __init__(self, major, workdir):
        super().__init__(str(programs.helm(major)), workdir)
        self.major = major
        self.commands = []

    async def run(self, args, **options):
        self.commands.append(" ".join(map(str, args)))
        return await super().run(args, **options)

    def store(self, kind, location, deadline=60, **source):
        return ChartStore(self, ChartSource(kind, str(location), **source), deadline)

    async def get(self, kind, location, **source):
        return await self.store(kind, location, **source).get()

    async def refusal(self, kind, location, **source):
        with pytest.raises(InputError) as caught:
            await self.get(kind, location, **source)
        assert all(problem.hint for problem in caught.value.problems), caught.value
        assert _TELLTALE not in str(caught.value), caught.value
        return str(caught.value)

    def render(self, chart):
        return plain_helm("template", "release", chart.archive, major=self.major)


@pytest.fixture
def charts(request, isolated_environment):
    with Workdir() as workdir:
        fetcher = Charts(chosen_helm(request), workdir)
        yield fetcher
    assert not any(_TELLTALE in command for command in fetcher.commands), fetcher.commands


@dataclass
class Tls:
    ca_file: Path
    cert_file: Path
    key_file: Path
    server_file: Path
    """The server's key and certificate."""

    @property
    def client(self):
        return {"ca_file": self.ca_file, "cert_file": self.cert_file, "key_file": self.key_file}


@pytest.fixture(scope="session")
def chart_tls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    tls = Tls(*(folder / f"{name}.pem" for name in ("ca", "client", "client-key", "server")))
    authority = trustme.CA()
    client = authority.issue_cert("client.invalid")
    authority.cert_pem.write_to_path(tls.ca_file)
    client.cert_chain_pems[0].write_to_path(tls.cert_file)
    client.private_key_pem.write_to_path(tls.key_file)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tls.server_file)
    return tls


@pytest.fixture(scope="session")
def chart_keys(tmp_path_factory):
    return generate_keyrings(tmp_path_factory.mktemp("keys"))


class _Handler(SimpleHTTPRequestHandler):
    def __init__(self, request, address, server):
        super().__init__(request, address, server, directory=os.fspath(server.folder))

    def do_GET(self):
        login = self.headers.get("Authorization")
        login = login and base64.b64decode(login.removeprefix("Basic ")).decode()
        self.server.requests.append(self.path)
        self.server.logins.add(login)
        if self.server.login in (None, login):
            super().do_GET()
        else:
            self.send_error(401)

    def log_message(self, *_):
        pass


class Repository(ThreadingHTTPServer):
    def __init__(self, folder, context):
        super().__init__(("127.0.0.1", 0), _Handler)
        if context:
            self.socket = context.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )
        self.url = f"{'https' if context else 'http'}://127.0.0.1:{self.server_port}"
        self.folder = folder
        self.login = None
        self.requests = []
        self.logins = set()
        self._entries = {}

    def publish(self, archive, url=None):
        for file in archive.parent.glob(f"{archive.name}*"):
            shutil.copy(file, self.folder)
        name, _, version = archive.stem.partition("-")
        entry = {"name": name, "version": version, "urls": [url or archive.name]}
        self._entries.setdefault(name, []).append(entry)
        index = {"apiVersion": "v1", "entries": self._entries}
        (self.folder / "index.yaml").write_text(yaml.safe_dump(index))
        return f"{self.url}/{archive.name}"

    def add_to_helm(self, alias, major=4):
        login = ["--username", USERNAME, "--password-stdin"] if self.login else []
        plain_helm("repo", "add", alias, self.url, *login, stdin=PASSWORD, major=major)
        self.requests.clear()

    def handle_error(self, *_):
        """Refused handshakes are what some tests are after."""


@pytest.fixture
def repository(tmp_path, chart_tls):
    servers = ExitStack()

    def start(password=False, tls=False, client_certificate=False):
        context = None
        if tls:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=chart_tls.ca_file)
            context.load_cert_chain(chart_tls.server_file)
            context.verify_mode = ssl.CERT_REQUIRED if client_certificate else ssl.CERT_NONE
        server = Repository(Path(tempfile.mkdtemp(prefix="served-", dir=tmp_path)), context)
        server.login = f"{USERNAME}:{PASSWORD}" if password else None
        return servers.enter_context(serving(server))

    with servers:
        yield start
