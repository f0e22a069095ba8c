"""Which clusters each shard of a rollout takes."""

import re
from collections.abc import Sequence

from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.rollout import Shard


def parse(text: str) -> Shard:
    """Reads `I/N`. Raises InputError."""
    found = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text.strip())
    if not found or int(found[1]) >= int(found[2]):
        raise InputError(
            Problem(
                f"--shard {text!r} is not I/N with I below N",
                "Shards count from 0: two shards are --shard 0/2 and --shard 1/2.",
            )
        )
    return Shard(int(found[1]), int(found[2]))


def clusters_of(shard: Shard, clusters: Sequence[str]) -> frozenset[str]:
    """Deals the clusters out in the order of their names, so that all shards agree."""
    return frozenset(sorted(set(clusters))[shard.index :: shard.count])
