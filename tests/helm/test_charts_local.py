import gzip
import io
import os
import random
import shutil
import tarfile

import pytest

from fleetdeploy.helm.charts.archive import unpack
from fleetdeploy.helm.charts.folder import read_folder
from tests.support.charts import DEPLOYMENT, write_file
from tests.support.repository import package, snapshot, tarball
from tests.support.signing import generate_keyrings

pytest_plugins = ["tests.support.repository"]
pytestmark = pytest.mark.anyio

MIB = 2**20

UNTIDY_CHART_YAML = """\
# Packaging drops comments, unknown and empty fields, and quotes what is not text.
version: 1.0.0
name: app
apiVersion: v2
appVersion: 1.10
description: >
  Two
  lines
deprecated: false
keywords: []
unknown: field
annotations: {count: 3, empty: ""}
maintainers: [{name: Team, email: ""}]
dependencies:
  - {name: db, version: 2.x, tags: [storage], import-values: [{child: a, parent: b}]}
"""


def archive_of(path, members):
    with tarfile.open(path, "w:gz", compresslevel=1) as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return path


async def test_a_folder_becomes_a_private_archive_with_one_helm_process(
    charts, write_chart, helm_major
):
    folder = write_chart({"web.yaml": DEPLOYMENT})
    before = snapshot(folder)
    store = charts.store("folder", folder)

    chart = await store.get()

    assert await store.get("^1") is chart
    assert (chart.name, chart.version) == ("app", "1.0.0")
    assert chart.files["templates/web.yaml"] == DEPLOYMENT.encode()
    assert chart.archive.is_relative_to(charts.workdir.path)
    assert len(charts.commands) == 1
    assert snapshot(folder) == before
    shutil.rmtree(folder)
    assert "kind: Deployment" in charts.render(chart)


async def test_a_folder_and_its_archives_have_one_digest(charts, write_chart, helm_major):
    subchart = package(write_chart({"db.yaml": DEPLOYMENT}, name="db", version="2.0.0"))
    files = {
        "Chart.yaml": UNTIDY_CHART_YAML,
        "Chart.lock": {"generated": "2020-01-01T00:00:00Z", "dependencies": []},
        "charts/db-2.0.0.tgz": subchart.read_bytes(),
        "charts/_parked/Chart.yaml": "not: loaded",
        "charts/._db-2.0.0.tgz": b"what macOS keeps about the archive",
        "marked.txt": b"\xef\xbb\xbftext",
    }
    folder = write_chart({"web.yaml": DEPLOYMENT}, files=files)

    chart = await charts.get("folder", folder)

    assert "charts/db/templates/db.yaml" in chart.files
    for archive in (package(folder, major=helm_major), tarball(folder)):
        packaged = await charts.get("archive", archive)
        assert (packaged.digest, packaged.files.keys()) == (chart.digest, chart.files.keys())


async def test_an_old_style_chart_and_its_archive_have_one_digest(charts, write_chart):
    files = {
        "Chart.yaml": {"name": "app", "version": "1.0.0"},
        "requirements.yaml": {"dependencies": [{"name": "db", "version": "2.0.0"}]},
        "charts/db/Chart.yaml": {"name": "db", "version": "2.0.0"},
    }
    folder = write_chart({}, files=files)

    packaged = await charts.get("archive", package(folder))

    assert packaged.digest == (await charts.get("folder", folder)).digest


async def test_the_digest_that_releases_have_recorded_stays_the_same(charts, write_chart):
    files = {"values.yaml": "a: 1\n", "charts/db/Chart.yaml": {"name": "db", "version": "2.0.0"}}

    chart = await charts.get("folder", write_chart({"note.txt": "hello"}, files=files))

    recorded = "sha256:b594b335d66755d3698a1dcd6b2f664aef4f6aee7117325b30eeb7b083ca65b8"
    assert chart.digest == recorded


async def test_every_change_of_content_changes_the_digest(charts, write_chart):
    db = {"name": "db", "version": "2.0.0"}
    variants = [
        {},
        {"values": {"a": 1}},
        {"chart": {"appVersion": "2"}},
        {"chart": {"annotations": {"a": "b"}}},
        {"files": {"a": "bc"}},
        {"files": {"ab": "c"}},
        {"files": {"charts/db/Chart.yaml": db}},
        {"files": {"charts/db/Chart.yaml": db, "charts/db/values.yaml": {"a": 1}}},
    ]

    digests = {(await charts.get("folder", write_chart({}, **each))).digest for each in variants}

    assert len(digests) == len(variants)


@pytest.mark.parametrize(
    "rules",
    [
        "",
        "*.txt\n# comment\n\n  docs/  \r\n",
        "/a.txt\ndocs/*.md\ndeep",
        "?.txt\n[a-c]*.md\nlinked/",
        "[^Cvtd.]*\n",
        "\\[x].txt\n/docs/deep/\nb.md/",
        "!*.yaml",
        "\ufeffa.txt",
    ],
)
def test_ignored_files_and_links_are_those_of_helm(write_chart, tmp_path, helm_major, rules):
    names = ["a.txt", "ab.txt", "[x].txt", "b.md", ".hidden", "templates/.swap", "templates/a.txt"]
    names += ["docs/a.txt", "docs/z.md", "docs/deep/b.md", "docs/deep/é.txt"]
    folder = write_chart({}, files=dict.fromkeys(names, "text") | {".helmignore": rules.encode()})
    outside = write_file(tmp_path / "outside/c.md", "outside")
    (folder / "linked").symlink_to(outside.parent)
    (folder / "link.txt").symlink_to(outside)

    ours = read_folder(folder)

    helms = unpack(package(folder, major=helm_major).read_bytes(), "Helm's archive")
    assert ours | {"Chart.yaml": b""} == helms | {"Chart.yaml": b""}


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (shutil.rmtree, "there is no folder"),
        (lambda chart: (chart / "Chart.yaml").unlink(), "has no Chart.yaml"),
        (lambda chart: write_file(chart / "Chart.yaml", "a: ["), "Chart.yaml is not YAML"),
        (lambda chart: write_file(chart / "Chart.yaml", "- a"), "is not a mapping"),
        (lambda chart: write_file(chart / "values.yaml", "a: ["), "cannot load values.yaml"),
        (lambda chart: write_file(chart / "charts/README", "x"), "charts/README of the chart"),
        (lambda chart: write_file(chart / "charts/db.tgz", "x"), "charts/db.tgz of the chart"),
        (lambda chart: write_file(chart / ".helmignore", "a\n**/b"), ".helmignore:2: Helm does"),
        (lambda chart: write_file(chart / ".helmignore", "[a"), "the pattern '[a'"),
        (lambda chart: (chart / "loop").symlink_to(chart), "links to a folder that contains it"),
        (lambda chart: (chart / "dangling").symlink_to("gone"), "dangling: No such file"),
        (lambda chart: os.mkfifo(chart / "pipe"), "pipe: it is not a regular file"),
    ],
)
async def test_a_broken_folder_is_refused_with_the_cause(charts, write_chart, spoil, expected):
    folder = write_chart({})
    spoil(folder)

    assert expected in await charts.refusal("folder", folder)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"type": "library"}, "is a library chart"),
        ({"name": "../../escape"}, "is invalid"),
        ({"version": "../1"}, "is invalid"),
        ({"dependencies": [{"name": "db"}]}, "lacks its dependencies: db"),
        ({"dependencies": "db"}, "`dependencies` is not a list"),
    ],
)
async def test_a_chart_that_cannot_be_installed_is_refused(charts, write_chart, fields, expected):
    assert expected in await charts.refusal("folder", write_chart({}, chart=fields))


async def test_a_local_chart_must_have_the_version_that_is_asked_for(charts, write_chart):
    folder = write_chart({}, version="1.4.0")

    for kind, path in (("folder", folder), ("archive", tarball(folder))):
        refusal = await charts.refusal(kind, path, version="~1.3")
        assert "is version 1.4.0, which does not match '~1.3'" in refusal


async def test_a_big_file_is_kept_as_long_as_helm_loads_it(charts, write_chart, helm_major):
    dump = random.Random(1).randbytes(2 * MIB)
    folder = write_chart({}, files={"dump.sql": dump})
    assert (await charts.get("folder", folder)).files["dump.sql"] == dump

    write_file(folder / "video.mp4", bytes(6 * MIB))
    refusal = await charts.refusal("folder", folder)
    assert "largest files are video.mp4 (6.0 MiB), dump.sql (2.0 MiB)" in refusal

    os.truncate(folder / "video.mp4", 4096 * MIB)
    assert "video.mp4 (4096.0 MiB)" in await charts.refusal("folder", folder)


async def test_a_bad_archive_is_refused_with_the_cause(charts, write_chart, tmp_path):
    good = tarball(write_chart({"web.yaml": DEPLOYMENT})).read_bytes()
    lacking = write_chart({}, chart={"dependencies": [{"name": "db", "repository": "file://.."}]})
    cases = {
        tmp_path / "absent.tgz": "No such file",
        write_file(tmp_path / "empty.tgz", b""): "is not a chart archive",
        write_file(tmp_path / "page.tgz", "<html>"): "is not a chart archive",
        write_file(tmp_path / "cut.tgz", good[:-40]): "is damaged",
        write_file(tmp_path / "text.tgz", gzip.compress(b"text")): "is not a chart archive",
        archive_of(tmp_path / "other.tgz", {"app/a": b""}): "Chart.yaml file is missing",
        archive_of(tmp_path / "out.tgz", {"app/../../a": b""}): "outside the chart's folder",
        archive_of(tmp_path / "big.tgz", {"app/zeros": bytes(101 * MIB)}): "zeros (101.0 MiB)",
        tarball(lacking): "lacks its dependencies: db",
    }

    for archive, expected in cases.items():
        assert expected in await charts.refusal("archive", archive)


async def test_with_a_keyring_only_an_archive_signed_by_its_key_is_taken(
    charts, write_chart, chart_keys, tmp_path, helm_major
):
    folder = write_chart({})
    archive = package(folder, signed_by=chart_keys)
    trusting = {"keyring": chart_keys.public}
    stranger = generate_keyrings(tmp_path).public

    assert (await charts.get("archive", archive, **trusting)).name == "app"
    assert "unknown entity" in await charts.refusal("archive", archive, keyring=stranger)
    assert "there is no file" in await charts.refusal("archive", archive, keyring=tmp_path / "no")
    assert "there is no signature" in await charts.refusal("archive", tarball(folder), **trusting)
    assert "is a folder" in await charts.refusal("folder", folder, **trusting)
    shutil.copy(tarball(write_chart({"extra.yaml": DEPLOYMENT})), archive)
    assert "sha256 sum does not match" in await charts.refusal("archive", archive, **trusting)
