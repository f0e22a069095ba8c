"""Fetches, checks and describes each version of a chart once for a whole run."""

import shutil
from pathlib import Path

from anyio import to_thread

from fleetdeploy.helm.charts import contents
from fleetdeploy.helm.charts.archive import MOST_BYTES, Files, pack, sizes_of, too_large, unpack
from fleetdeploy.helm.charts.client import redacted, unverified
from fleetdeploy.helm.charts.dependencies import Builder
from fleetdeploy.helm.charts.remote import Remote
from fleetdeploy.helm.runner import Helm
from fleetdeploy.helm.versions import Range
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.fleet import Chart, ChartSource
from fleetdeploy.system.tasks import Once


class ChartStore:
    """Fetches the versions of one chart on demand, and keeps them for the run."""

    def __init__(self, helm: Helm, source: ChartSource, deadline: float = 60) -> None:
        """Give the server `deadline` seconds to deliver one index or one archive."""
        self._helm = helm
        self._source = source
        self._remote = Remote(helm, deadline)
        self._charts: Once[Chart] = Once()
        self._label = f"the chart {source.name or redacted(source.location)}"

    async def get(self, version: str | None = None) -> Chart:
        """Return the chart at a version or range, by default the source's. Raises InputError."""
        version = version or self._source.version
        wanted = Range(version) if version else None
        self._check_settings()
        if self._source.kind in ("folder", "archive", "url"):
            chart = await self._charts.get(None, self._only_chart)
        else:
            archive = await self._remote.chart(self._source, wanted)
            chart = await self._charts.get(archive, lambda: self._from_archive(archive))
        if wanted and not wanted.admits(chart.version):
            raise InputError(
                Problem(
                    f"{self._label} is version {chart.version}, which does not match {version!r}",
                    "Change or remove `version` or `chartVersion`, or name another chart.",
                )
            )
        return chart

    def _check_settings(self) -> None:
        source = self._source
        files = source.tls_files | {"keyring": source.keyring}
        for field, path in files.items():
            if path and not path.is_file():
                raise InputError(Problem(f"there is no file {path}", f"Correct `{field}`."))
        if source.keyring and source.kind == "folder":
            hint = "Name an archive from `helm package --sign`, or remove `keyring`."
            raise InputError(Problem(f"{self._label} is a folder, so it has no signature", hint))

    async def _only_chart(self) -> Chart:
        """Load a chart that has only one version: a folder, or an archive by its path or URL."""
        if self._source.kind == "url":
            return await self._from_archive(await self._remote.chart(self._source, None))
        path = Path(self._source.location)
        if self._source.kind == "archive":
            return await self._from_archive(await self._private_copy(path))
        files = await Builder(self._remote, self._source).build(path)
        archive = self._helm.workdir.folder("chart") / "chart.tgz"
        await to_thread.run_sync(pack, files, archive)
        return await self._describe(archive, files)

    async def _private_copy(self, original: Path) -> Path:
        """Copy an archive and verify the copy, so that it cannot change after the check."""
        folder = self._helm.workdir.folder("chart")
        copy = folder / original.name
        keyring = self._source.keyring
        signature = Path(f"{original}.prov")
        try:
            size = original.stat().st_size
            if size > MOST_BYTES:
                raise too_large(self._label, {original.name: size})
            await to_thread.run_sync(shutil.copyfile, original, copy)
            if keyring:
                if not signature.is_file():
                    raise unverified(self._label, f"there is no signature {signature}")
                shutil.copyfile(signature, folder / signature.name)
        except OSError as error:
            cause = f"cannot read {error.filename or original}: {error.strerror or error}"
            raise InputError(Problem(cause, "Check the path of the chart.")) from None
        if keyring:
            result = await self._helm.run(["verify", f"--keyring={keyring}", copy])
            if result.code:
                raise unverified(self._label, result.error)
        return copy

    async def _from_archive(self, archive: Path) -> Chart:
        files = await to_thread.run_sync(unpack, archive.read_bytes(), self._label)
        return await self._describe(archive, files)

    async def _describe(self, archive: Path, files: Files) -> Chart:
        flat = await to_thread.run_sync(contents.flatten, files, self._label)
        # Have Helm load the chart now, so that a broken chart is reported once and not per target.
        loaded = await self._helm.run(["show", "chart", archive])
        if loaded.code and "larger than the maximum" in loaded.error:
            raise too_large(self._label, sizes_of(flat))
        if loaded.code:
            raise contents.malformed(self._label, loaded.error)
        about = contents.metadata(flat, self._label)
        self._check_installable(about, flat)
        digest = await to_thread.run_sync(contents.digest, flat)
        return Chart(about.name, about.version, archive, digest, flat)

    def _check_installable(self, about: contents.Metadata, flat: Files) -> None:
        if about.is_library:
            cause = f"{self._label} is a library chart, which cannot be installed"
            raise InputError(Problem(cause, "Name an application chart that depends on it."))
        children = contents.subcharts(flat, self._label).values()
        present = {contents.metadata(child, self._label).name for child in children}
        if missing := sorted({dependency.name for dependency in about.dependencies} - present):
            hint = (
                "Give each a `repository` in Chart.yaml, or put it in charts/."
                if self._source.kind == "folder"
                else "Package it again with `helm package --dependency-update`."
            )
            cause = f"{self._label} lacks its dependencies: {', '.join(missing)}"
            raise InputError(Problem(cause, hint))
