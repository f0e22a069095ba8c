"""The digests that releases hold for a folder with dependencies. A change would upgrade them."""

import pytest

from fleetdeploy.helm.charts.contents import digest
from tests.support.repository import tarball

pytest_plugins = ["tests.support.repository", "tests.support.registry"]
pytestmark = pytest.mark.anyio

ANY_1 = {"name": "db", "version": "^1"}
ALIASES = [
    {"name": "db", "version": "~1.0", "alias": "old"},
    {"name": "db", "version": "2.0.0", "alias": "new"},
]
VENDORED = {"charts/db/Chart.yaml": {"apiVersion": "v2", "name": "db", "version": "1.0.5"}}


def pinned(chart, address):
    """A server's port is part of Chart.yaml, and differs from one test to the next."""
    about = chart.files["Chart.yaml"].replace(address.encode(), b"ADDRESS")
    return digest(chart.files | {"Chart.yaml": about}).removeprefix("sha256:")[:16]


@pytest.fixture(params=["repository", "oci"])
def address(request, write_chart):
    if request.param == "oci":
        registry = request.getfixturevalue("registry")
        location, publish = registry.open, registry.push
    else:
        server = request.getfixturevalue("repository")()
        location, publish = server.url, server.publish
    for version in ("1.0.0", "1.1.0", "2.0.0"):
        publish(tarball(write_chart({"note.txt": version}, name="db", version=version)))
    return location


@pytest.mark.parametrize(
    ("needs", "locked", "files", "recorded"),
    [
        pytest.param([ANY_1], None, {}, "38df0d14d6640610", id="newest"),
        pytest.param([ANY_1], "1.0.0", {}, "3bb0363aad2bfc95", id="locked"),
        pytest.param(ALIASES, None, {}, "f81c201db4f9ae99", id="aliases"),
        pytest.param([ANY_1], None, VENDORED, "ba6c506a4c47e111", id="vendored"),
    ],
)
async def test_a_dependency_on_a_server_gives_the_recorded_digest(
    charts, write_chart, address, helm_major, needs, locked, files, recorded
):
    needs = [need | {"repository": address} for need in needs]
    lock = {"Chart.lock": {"dependencies": [needs[0] | {"version": locked}]}} if locked else {}
    folder = write_chart({}, chart={"dependencies": needs}, files=files | lock)

    chart = await charts.get("folder", folder, plain_http=True)

    assert pinned(chart, address) == recorded


BASE = {"name": "base", "version": "1.0.0", "repository": "file://../base-1.0.0"}
LOCAL = ANY_1 | {"repository": "file://../db-1.0.0"}
TWICE = [LOCAL | {"alias": "a"}, LOCAL | {"alias": "b"}]
LOCK = {"Chart.lock": {"dependencies": [LOCAL | {"version": "1.0.0"}]}}


@pytest.mark.parametrize(
    ("needs", "nested", "files", "recorded"),
    [
        pytest.param([LOCAL], [], {}, "494d1363f94567ba", id="plain"),
        pytest.param([LOCAL], [], LOCK, "494d1363f94567ba", id="locked"),
        pytest.param(TWICE, [], {}, "77143660f93cbe2c", id="aliases"),
        pytest.param([LOCAL], [], VENDORED, "ba6c506a4c47e111", id="vendored"),
        pytest.param([LOCAL], [BASE], {}, "af81cf5173db8926", id="nested"),
    ],
)
async def test_a_dependency_in_a_folder_gives_the_recorded_digest(
    charts, write_chart, helm_major, needs, nested, files, recorded
):
    write_chart({}, name="base")
    write_chart({"note.txt": "db"}, name="db", chart={"dependencies": nested})

    chart = await charts.get("folder", write_chart({}, chart={"dependencies": needs}, files=files))

    assert pinned(chart, LOCAL["repository"]) == recorded
