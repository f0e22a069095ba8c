"""What a pod needs in order to run an inventory, for `export`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fleetdeploy.model.rollout import Schedule


@dataclass(frozen=True, slots=True)
class Packed:
    """A file or a folder that travels in the manifests."""

    contents: Mapping[str, bytes] = field(repr=False)
    """By path below the folder. A single file has the empty path."""
    executable: bool = False


@dataclass(frozen=True, slots=True)
class Bundle:
    """Files go by their names in the inventory: relative to it, absolute, or starting with `~/`."""

    inventory: str
    """The name of its file, which is in `packed` too."""
    packed: Mapping[str, Packed]
    secret_files: Mapping[str, Path]
    """Where each is on this machine, if anywhere. They have not been read."""
    secret_variables: frozenset[str]
    variables: Mapping[str, str]
    """Those that chose a name or a file, so the pod must have the values that they have here."""
    programs: frozenset[str]
    """What the image must hold besides fleetdeploy and Helm."""
    default_kubeconfig: bool
    in_cluster: bool
    schedule: Schedule
