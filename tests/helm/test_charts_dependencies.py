import re

import pytest

from tests.support.charts import write_file
from tests.support.repository import PASSWORD, USERNAME, package, plain_helm, snapshot, tarball

pytest_plugins = ["tests.support.repository"]
pytestmark = pytest.mark.anyio

NAMING = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Chart.Name }}-{{ .Chart.Version }}
"""


@pytest.fixture
def chart(write_chart):
    def write(name, version="1.0.0", needs=(), **more):
        fields = {"dependencies": list(needs)}
        return write_chart({"name.yaml": NAMING}, name=name, version=version, chart=fields, **more)

    return write


@pytest.fixture
def server(repository, chart):
    started = repository()
    for version in ("1.0.0", "1.1.0", "2.0.0"):
        started.publish(tarball(chart("db", version)))
    return started


def need(name, version, repository, **more):
    return {"name": name, "version": version, "repository": repository, **more}


def rendered(charts, fetched):
    return sorted(re.findall(r"name: (\S+)", charts.render(fetched)))


async def test_nested_dependencies_are_fetched_once_and_no_folder_is_touched(
    charts, chart, server, tmp_path, helm_major
):
    db = need("db", "^1", server.url)
    chart("base", needs=[db], files={".helmignore": "*.bak", "old.bak": "text"})
    chart("api", needs=[need("base", "1.x", "file://../base-1.0.0")])
    inner = {"apiVersion": "v2", "name": "inner", "version": "1.0.0", "dependencies": [db]}
    needs = [need("api", "*", "file://../api-1.0.0"), db]
    folder = chart("app", needs=needs, files={"charts/inner/Chart.yaml": inner})
    before = snapshot(tmp_path / "charts")

    fetched = await charts.get("folder", folder)

    assert rendered(charts, fetched) == ["api-1.0.0", "app-1.0.0", "base-1.0.0", *["db-1.1.0"] * 3]
    assert "charts/api/charts/base/charts/db/templates/name.yaml" in fetched.files
    assert "charts/api/charts/base/old.bak" not in fetched.files
    assert server.requests == ["/index.yaml", "/db-1.1.0.tgz"]
    assert snapshot(tmp_path / "charts") == before


async def test_the_result_is_what_helm_builds_and_vendored_charts_need_no_network(
    charts, chart, server, helm_major
):
    chart("api")
    folder = chart(
        "app", needs=[need("db", "^1", server.url), need("api", "1", "file://../api-1.0.0")]
    )
    built = await charts.get("folder", folder)
    plain_helm("dependency", "update", folder, major=helm_major)
    server.requests.clear()
    charts.commands.clear()

    vendored = await charts.get("folder", folder)

    assert (server.requests, len(charts.commands)) == ([], 1)
    packaged = await charts.get("archive", package(folder, major=helm_major))
    assert built.digest == vendored.digest == packaged.digest


async def test_a_lock_decides_the_version_even_over_a_vendored_one(charts, chart, server):
    lock = {"dependencies": [need("db", "1.0.0", server.url)]}
    folder = chart("app", needs=[need("db", "^1", server.url)], files={"Chart.lock": lock})
    assert rendered(charts, await charts.get("folder", folder)) == ["app-1.0.0", "db-1.0.0"]

    write_file(folder / "charts/db-1.1.0.tgz", (server.folder / "db-1.1.0.tgz").read_bytes())
    assert rendered(charts, await charts.get("folder", folder)) == ["app-1.0.0", "db-1.0.0"]


async def test_a_lock_that_chart_yaml_has_left_behind_is_refused(charts, chart, server):
    lock = {"dependencies": [need("db", "1.0.0", server.url)]}
    folder = chart("app", needs=[need("db", "^2", server.url)], files={"Chart.lock": lock})

    assert "has no db ^2" in await charts.refusal("folder", folder)


async def test_two_versions_of_one_dependency_stay_apart(charts, chart, server, helm_major):
    needs = [need("db", "~1.0", server.url, alias="old"), need("db", "2", server.url, alias="new")]

    fetched = await charts.get("folder", chart("app", needs=needs))

    assert rendered(charts, fetched) == ["app-1.0.0", "new-2.0.0", "old-1.0.0"]
    assert {"charts/db-1.0.0/Chart.yaml", "charts/db-2.0.0/Chart.yaml"} < fetched.files.keys()


async def test_overlapping_ranges_of_one_dependency_never_give_an_alias_the_wrong_version(
    charts, chart, server
):
    needs = [need("db", "1.0.0", server.url, alias="old"), need("db", "*", server.url, alias="new")]

    assert "both match" in await charts.refusal("folder", chart("app", needs=needs))


async def test_two_aliases_of_one_version_share_one_subchart(charts, chart, server):
    needs = [need("db", "2.0.0", server.url, alias="a"), need("db", "^2", server.url, alias="b")]

    fetched = await charts.get("folder", chart("app", needs=needs))

    assert rendered(charts, fetched) == ["a-2.0.0", "app-1.0.0", "b-2.0.0"]
    assert "charts/db/Chart.yaml" in fetched.files


async def test_a_dependency_gets_helms_credentials_and_never_the_inventorys(
    charts, chart, repository
):
    private = repository(password=True)
    private.publish(tarball(chart("db")))
    folder = chart("app", needs=[need("db", "1.0.0", private.url)])

    refusal = await charts.refusal("folder", folder, username=USERNAME, password=PASSWORD)
    assert "dependency db of app-1.0.0: cannot read the repository" in refusal
    assert private.logins == {None}

    private.add_to_helm("team")
    for address in (private.url, "@team", "alias:team"):
        folder = chart("app", needs=[need("db", "1.0.0", address)])
        assert "charts/db/Chart.yaml" in (await charts.get("folder", folder)).files


@pytest.mark.parametrize(
    ("dependency", "expected"),
    [
        (need("app", "*", "file://."), "depends on itself"),
        (need("api", "*", "file://../gone"), "there is no folder"),
        (need("api", "^2", "file://../api-1.0.0"), "needs api ^2, but its repository holds api 1"),
        (need("api", "newest", "file://../api-1.0.0"), "'newest' is not a chart version"),
        (need("api", "*", "@unknown"), "no repository named 'unknown'"),
        (need("api", "*", "stable"), "'stable' is not the address"),
        (need("../api", "*", "@unknown"), "is not the name of a chart"),
    ],
)
async def test_a_dependency_that_cannot_be_had_is_named(charts, chart, dependency, expected):
    chart("api")

    assert expected in await charts.refusal("folder", chart("app", needs=[dependency]))
