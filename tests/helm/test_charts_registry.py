import base64
import shutil
import socket
from urllib.parse import quote

import anyio
import pytest

from tests.support.charts import DEPLOYMENT, write_file
from tests.support.repository import PASSWORD, USERNAME, package, plain_helm, snapshot, tarball

pytest_plugins = ["tests.support.repository", "tests.support.registry"]
pytestmark = pytest.mark.anyio


async def test_versions_and_ranges_are_each_pulled_once(charts, registry, write_chart, helm_major):
    for version in ("1.0.0", "1.1.0+build"):
        registry.push(tarball(write_chart({}, version=version)))
    store = charts.store("oci", f"{registry.open}/app", version="^1", plain_http=True)

    async with anyio.create_task_group() as tasks:
        for version in (None, "1.1.0+build", "1.0.0") * 10:
            tasks.start_soon(store.get, version)

    assert await store.get() is await store.get("1.1.0+build")
    assert (await store.get("1.0.0")).version == "1.0.0"
    assert sum(command.startswith("pull") for command in charts.commands) == 2


async def test_a_tag_or_a_digest_can_be_part_of_the_address(
    charts, registry, write_chart, helm_major
):
    digest = registry.push(tarball(write_chart({})))
    registry.push(tarball(write_chart({}, version="2.0.0")))

    for suffix, version in (("", "2.0.0"), (":1.0.0", "1.0.0"), (f"@{digest}", "1.0.0")):
        chart = await charts.get("oci", f"{registry.open}/app{suffix}", plain_http=True)
        assert chart.version == version


async def test_what_is_missing_or_unreachable_is_named(charts, registry, write_chart, helm_major):
    registry.push(tarball(write_chart({})))
    app, advice = f"{registry.open}/app", "Check the chart's address, name and version"

    assert advice in await charts.refusal("oci", f"{registry.open}/other", plain_http=True)
    for version in ("2.0.0", "^2"):
        assert advice in await charts.refusal("oci", app, version=version, plain_http=True)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"oci://127.0.0.1:{silent.getsockname()[1]}/app"
        assert "no complete answer" in await charts.refusal("oci", address, deadline=0.6)


async def test_a_registry_without_tls_is_refused_with_the_setting_that_allows_it(charts, registry):
    assert "`plainHttp`" in await charts.refusal("oci", f"{registry.open}/app")


async def test_a_private_registry_needs_the_ca_a_certificate_and_the_password(
    charts, registry, write_chart, chart_tls, isolated_environment, helm_major
):
    registry.push(tarball(write_chart({})))
    app = f"{registry.private}/app"
    with_login = app.replace("://", f"://{USERNAME}:{quote(PASSWORD, safe='')}@")
    source = {"username": USERNAME, **chart_tls.client}
    before = snapshot(isolated_environment / "home")

    assert (await charts.get("oci", app, password=PASSWORD, **source)).name == "app"
    assert (await charts.get("oci", with_login, **chart_tls.client)).name == "app"
    assert "`password`" in await charts.refusal("oci", app, password="sesame-wrong", **source)
    assert "`password`" in await charts.refusal("oci", app, **chart_tls.client)
    assert "Set the chart's `caFile`" in await charts.refusal("oci", with_login)
    assert "`certFile`" in await charts.refusal("oci", with_login, ca_file=chart_tls.ca_file)
    assert snapshot(isolated_environment / "home") == before


@pytest.mark.parametrize("tool", ["helm", "docker"])
async def test_the_users_own_login_works_and_is_left_alone(
    charts, registry, write_chart, chart_tls, isolated_environment, helm_major, tool
):
    registry.push(tarball(write_chart({})))
    home, host = isolated_environment / "home", registry.private.split("/")[2]
    if tool == "helm":
        # With an entry in the file, Helm does not turn to this machine's keychain.
        config = plain_helm("env", "HELM_REGISTRY_CONFIG").strip()
        write_file(home / config, '{"auths": {"other.invalid": {}}}')
        tls = [f"--{name.replace('_', '-')}={path}" for name, path in chart_tls.client.items()]
        login = ["registry", "login", host, "--username", USERNAME, "--password-stdin", *tls]
        plain_helm(*login, stdin=PASSWORD, major=helm_major)
    else:
        pair = base64.b64encode(f"{USERNAME}:{PASSWORD}".encode()).decode()
        write_file(home / ".docker/config.json", f'{{"auths": {{"{host}": {{"auth": "{pair}"}}}}}}')
    before = snapshot(home)

    assert (await charts.get("oci", f"{registry.private}/app", **chart_tls.client)).name == "app"
    assert snapshot(home) == before


async def test_with_a_keyring_an_unsigned_or_altered_chart_is_refused(
    charts, registry, write_chart, chart_keys, helm_major
):
    registry.push(package(write_chart({}), signed_by=chart_keys))
    registry.push(tarball(write_chart({}, version="2.0.0")))
    altered = package(write_chart({}, version="3.0.0"), signed_by=chart_keys)
    shutil.copy(tarball(write_chart({"extra.yaml": DEPLOYMENT}, version="3.0.0")), altered)
    registry.push(altered)
    app, source = f"{registry.open}/app", {"keyring": chart_keys.public, "plain_http": True}

    assert (await charts.get("oci", app, version="1.0.0", **source)).version == "1.0.0"
    assert "must be signed" in await charts.refusal("oci", app, version="2.0.0", **source)
    assert "sum does not match" in await charts.refusal("oci", app, version="3.0.0", **source)


async def test_a_dependency_comes_from_a_registry(charts, registry, write_chart, helm_major):
    registry.push(tarball(write_chart({"db.yaml": DEPLOYMENT}, name="db", version="2.1.0")))
    needs = [{"name": "db", "version": "^2", "repository": registry.open}]

    chart = await charts.get(
        "folder", write_chart({}, chart={"dependencies": needs}), plain_http=True
    )

    assert "app/charts/db/templates/db.yaml" in charts.render(chart)
