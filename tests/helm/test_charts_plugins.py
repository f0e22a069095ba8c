"""Repositories that Helm reaches through a downloader plugin."""

import pytest

from tests.support.charts import write_file
from tests.support.repository import tarball

pytest_plugins = ["tests.support.repository"]
pytestmark = pytest.mark.anyio


@pytest.fixture
def bucket(tmp_path, monkeypatch, write_chart):
    """A plugin that serves s3://bucket from a folder."""
    folder, plugin = tmp_path / "bucket", tmp_path / "plugins" / "s3"
    write_file(folder / "app.tgz", tarball(write_chart({})).read_bytes())
    entry = {"name": "app", "version": "1.0.0", "urls": ["s3://bucket/app.tgz"]}
    write_file(folder / "index.yaml", {"apiVersion": "v1", "entries": {"app": [entry]}})
    write_file(plugin / "get", f'#!/bin/sh\ncat "{folder}/${{4##*/}}"\n').chmod(0o755)
    downloaders = [{"command": "get", "protocols": ["s3"]}]
    write_file(
        plugin / "plugin.yaml", {"name": "s3", "version": "1.0.0", "downloaders": downloaders}
    )
    monkeypatch.setenv("HELM_PLUGINS", str(plugin.parent))


async def test_a_plugin_serves_the_repository(bucket, charts, helm_major):
    assert (await charts.get("repo", "s3://bucket", name="app")).version == "1.0.0"


async def test_without_the_plugin_the_next_step_is_to_install_it(charts, helm_major):
    assert "Install the Helm plugin" in await charts.refusal("repo", "s3://bucket", name="app")
