"""Unpacks chart archives in memory, and packs them.

Nothing is extracted to disk, so a crafted file name in an archive cannot overwrite a file.
"""

import codecs
import gzip
import io
import posixpath
import tarfile
import zlib
from collections.abc import Mapping
from pathlib import Path

from fleetdeploy.model.errors import InputError, Problem

Files = dict[str, bytes]
"""Contents, by path below the chart's folder."""

MOST_BYTES = 100 * 2**20
"""Helm's limit on an unpacked chart."""

_REPACKAGE = "Package the chart again with `helm package`, or fetch it again."


def unpack(data: bytes, label: str, room: int = MOST_BYTES) -> Files:
    """Return the files of an archive, or raise InputError if they exceed `room` bytes.

    `label` names the chart in messages.
    """
    files: Files = {}
    try:
        with gzip.open(io.BytesIO(data)) as stream:
            # Reading one extra byte shows whether the archive exceeds the limit.
            plain = stream.read(max(room, 0) + 1)
        truncated = len(plain) > room
        with tarfile.open(fileobj=io.BytesIO(plain), mode="r:") as tar:
            for member in tar:
                if member.isdir():
                    continue
                name = _path_in_chart(member.name, label)
                # A sparse file unpacks to more than the archive holds.
                room -= member.size
                cut_off = truncated and member.offset_data + member.size >= len(plain)
                if room < 0 or cut_off:
                    raise too_large(label, sizes_of(files) | {name: member.size})
                # Helm reads a link in an archive as an empty file.
                content = tar.extractfile(member) if member.isfile() else None
                files[name] = without_bom(content.read()) if content else b""
    except (OSError, EOFError, tarfile.TarError, zlib.error) as error:
        cause = f"{label} is not a chart archive, or is damaged: {error}"
        raise InputError(Problem(cause, _REPACKAGE)) from None
    if truncated:
        raise too_large(label, sizes_of(files))
    return files


def _path_in_chart(member: str, label: str) -> str:
    name = posixpath.normpath(member.replace("\\", "/").partition("/")[2])
    if name == "." or name.startswith(("/", "..")):
        cause = f"{label} holds {member!r}, which is outside the chart's folder"
        raise InputError(Problem(cause, _REPACKAGE))
    return name


def pack(files: Files, destination: Path) -> None:
    """Write files as a chart archive."""
    with tarfile.open(destination, "w:gz", compresslevel=1) as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(f"chart/{name}")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))


def without_bom(content: bytes) -> bytes:
    """Drop a byte order mark, as Helm does for every file of a chart."""
    return content.removeprefix(codecs.BOM_UTF8)


def sizes_of(files: Mapping[str, bytes]) -> dict[str, int]:
    """Return the size of each file."""
    return {name: len(content) for name, content in files.items()}


def too_large(label: str, sizes: Mapping[str, int]) -> InputError:
    """Return the error for a chart that Helm would not load, naming its largest files."""
    largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:3]
    named = ", ".join(f"{name} ({_size(sizes[name])})" for name in largest)
    return InputError(
        Problem(
            f"{label} is too large for Helm to load; its largest files are {named}",
            "Remove what the chart does not need, or list it in the chart's .helmignore.",
        )
    )


def _size(count: int) -> str:
    return f"{count / 2**20:.1f} MiB" if count >= 2**20 else f"{count / 2**10:.1f} KiB"
