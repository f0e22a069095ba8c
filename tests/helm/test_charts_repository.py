import shutil
import socket
from urllib.parse import quote

import anyio
import pytest

from fleetdeploy.model.errors import InputError
from tests.support.charts import DEPLOYMENT, write_file
from tests.support.repository import PASSWORD, USERNAME, package, snapshot, tarball

pytest_plugins = ["tests.support.repository"]
pytestmark = pytest.mark.anyio

LOGIN = {"username": USERNAME, "password": PASSWORD}


def with_login(url, password=PASSWORD):
    return url.replace("://", f"://{USERNAME}:{quote(password, safe='')}@")


async def test_many_tasks_cause_one_download_of_the_index_and_of_each_version(
    charts, repository, write_chart, helm_major
):
    server = repository()
    for version in ("1.0.0", "1.10.0", "1.9.0", "2.0.0-rc.1"):
        server.publish(tarball(write_chart({}, version=version)))
    store = charts.store("repo", server.url, name="app")
    expected = {None: "1.10.0", "^1": "1.10.0", "1.10.0": "1.10.0", "<1.5": "1.0.0"}
    expected["2.0.0-rc.1"] = "2.0.0-rc.1"
    archives = set()

    async def ask(version):
        chart = await store.get(version)
        assert chart.version == expected[version]
        archives.add(chart.archive)

    async with anyio.create_task_group() as tasks:
        for version in [*expected] * 10:
            tasks.start_soon(ask, version)

    assert len(archives) == 3
    downloads = ["/app-1.0.0.tgz", "/app-1.10.0.tgz", "/app-2.0.0-rc.1.tgz", "/index.yaml"]
    assert sorted(server.requests) == downloads


async def test_a_failure_is_not_tried_again_for_each_target(charts, repository):
    server = repository()
    store = charts.store("repo", server.url, name="app")

    for version in ("1.0.0", "2.0.0"):
        with pytest.raises(InputError, match="404"):
            await store.get(version)

    assert server.requests == ["/index.yaml"]


async def test_an_alias_has_its_credentials_and_a_fresh_index_and_helms_folders_are_only_read(
    charts, repository, write_chart, isolated_environment, helm_major
):
    server, other = repository(password=True), repository()
    for each, alias in ((server, "team"), (other, "other")):
        each.publish(tarball(write_chart({})))
        each.add_to_helm(alias, helm_major)
    url = server.publish(tarball(write_chart({}, version="1.1.0")))
    before = snapshot(isolated_environment / "home")

    assert (await charts.get("alias", "team/app")).version == "1.1.0"
    assert (await charts.get("repo", f"{server.url}/", name="app")).version == "1.1.0"
    assert (await charts.get("url", url)).version == "1.1.0"
    assert "It knows: other, team" in await charts.refusal("alias", "teem/app")
    assert snapshot(isolated_environment / "home") == before
    assert not other.requests


async def test_a_broken_list_of_repositories_is_named_but_not_quoted(charts, monkeypatch, tmp_path):
    file = write_file(tmp_path / "repositories.yaml", f"repositories: [password: *{PASSWORD}")
    monkeypatch.setitem(charts._environment, "HELM_REPOSITORY_CONFIG", str(file))

    assert f"cannot read Helm's repositories in {file}" in await charts.refusal("alias", "team/app")


async def test_what_is_missing_is_named_with_what_there_is(
    charts, repository, write_chart, helm_major
):
    server = repository()
    for version in ("1.0.0", "1.1.0"):
        server.publish(tarball(write_chart({}, version=version)))

    assert "It has: app" in await charts.refusal("repo", server.url, name="ap")
    assert "1.1.0, 1.0.0" in await charts.refusal("repo", server.url, name="app", version="2")
    assert "404" in await charts.refusal("url", f"{server.url}/app-2.0.0.tgz")


async def test_a_server_that_sends_the_wrong_thing_is_refused(
    charts, repository, write_chart, helm_major
):
    server = repository()
    url = server.publish(tarball(write_chart({})))
    served = server.folder / "app-1.0.0.tgz"

    shutil.copy(tarball(write_chart({}, version="0.9.0")), served)
    assert "is version 0.9.0" in await charts.refusal("repo", server.url, name="app", version="1")
    served.write_text("<html>Please sign in</html>")
    assert "is not a chart archive" in await charts.refusal("url", url)
    (server.folder / "index.yaml").write_text("<html>Please sign in</html>")
    assert "serves index.yaml" in await charts.refusal("repo", server.url, name="app")


async def test_a_dead_or_silent_server_is_named(charts, helm_major):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        url = with_login(f"http://127.0.0.1:{server.getsockname()[1]}")
        assert "connection refused" in await charts.refusal("repo", url, name="app")
        server.listen()
        refusal = await charts.refusal("repo", url, name="app", deadline=0.6)
        assert "no complete answer within" in refusal


async def test_a_password_works_as_a_setting_and_inside_the_address(
    charts, repository, write_chart, helm_major
):
    server = repository(password=True)
    url = server.publish(tarball(write_chart({})))

    for kind, address, source in (("repo", server.url, {"name": "app"}), ("url", url, {})):
        assert (await charts.get(kind, address, **source, **LOGIN)).name == "app"
        assert (await charts.get(kind, with_login(address), **source)).name == "app"
        refusal = await charts.refusal(kind, with_login(address, "sesame-wrong"), **source)
        assert "401" in refusal
        assert "Check the chart's `username` and `password`" in refusal


async def test_a_token_in_an_address_is_sent_and_never_shown(
    charts, repository, write_chart, helm_major
):
    server = repository()
    url = server.publish(tarball(write_chart({})))
    server.login = "sesame-token:"
    with_token = url.replace("://", "://sesame-token@") + "?signature=sesame"

    assert (await charts.get("url", with_token)).name == "app"
    assert server.requests == ["/app-1.0.0.tgz?signature=sesame"]
    assert "404" in await charts.refusal("url", with_token.replace("1.0.0", "2.0.0"))


async def test_a_password_does_not_follow_the_index_to_another_server(
    charts, repository, write_chart, helm_major
):
    private, mirror = repository(password=True), repository()
    archive = tarball(write_chart({}))
    private.publish(archive, url=mirror.publish(archive))

    await charts.get("repo", private.url, name="app", **LOGIN)

    assert mirror.logins == {None}


async def test_a_private_ca_and_a_client_certificate_are_used(
    charts, repository, write_chart, chart_tls, helm_major
):
    server = repository(tls=True, client_certificate=True)
    url = server.publish(tarball(write_chart({})))

    assert (await charts.get("repo", server.url, name="app", **chart_tls.client)).name == "app"
    assert (await charts.get("url", url, **chart_tls.client)).name == "app"
    assert "Set the chart's `caFile`" in await charts.refusal("repo", server.url, name="app")
    assert "`certFile`" in await charts.refusal("url", url, ca_file=chart_tls.ca_file)


async def test_with_a_keyring_an_unsigned_or_altered_chart_is_refused(
    charts, repository, write_chart, chart_keys, helm_major
):
    server = repository(password=True)
    url = server.publish(package(write_chart({}), signed_by=chart_keys))
    server.publish(tarball(write_chart({}, version="2.0.0")))
    source = {"name": "app", "keyring": chart_keys.public, **LOGIN}

    assert (await charts.get("repo", server.url, version="1.0.0", **source)).version == "1.0.0"
    assert (await charts.get("url", url, **source)).version == "1.0.0"
    assert "must be signed" in await charts.refusal("repo", server.url, **source)
    shutil.copy(tarball(write_chart({"extra.yaml": DEPLOYMENT})), server.folder)
    assert "sha256 sum does not match" in await charts.refusal("url", url, **source)


async def test_odd_names_versions_and_addresses_never_reach_a_server(charts, repository):
    server = repository()

    for name in ("--untar", "../app", "app?x", ""):
        assert "is not the name of a chart" in await charts.refusal("repo", server.url, name=name)
    assert "not a chart version" in await charts.refusal("repo", server.url, version="--untar")
    for address in ("--untar", "http://[", server.url.replace("://", f"://me:{PASSWORD}@")):
        assert "is not the address" in await charts.refusal("repo", address, name="app")
    assert not server.requests
