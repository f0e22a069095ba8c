"""A chart that has been fetched."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Chart:
    name: str
    version: str
    archive: Path
    """A private .tgz with all its dependencies. The whole run gives Helm this file."""
    digest: str
    """Of the names and contents of the files: the same on any machine, at any time."""
    files: Mapping[str, bytes] = field(repr=False, compare=False)
    """By path below the chart's folder. Subcharts are unpacked, under `charts/<name>/`."""
