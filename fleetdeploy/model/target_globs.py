"""What the globs of `--target` mean, for the targets of an inventory and those of past runs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase

from fleetdeploy.model.fleet import Target
from fleetdeploy.model.plan import TargetPlan

_WILDCARD = re.compile(r"[*?]|\[.*")


class TargetGlobs:
    """Finds the globs that name a target, without trying every glob.

    A script may give thousands. So each is filed under its rarest piece of plain text, and is tried
    only on the ids that contain that piece.
    """

    def __init__(self, globs: Iterable[str]) -> None:
        pieces = {glob: _WILDCARD.split(glob) for glob in globs}
        uses = Counter(piece for split in pieces.values() for piece in split)
        self._by_piece: dict[str, list[str]] = defaultdict(list)
        for glob, split in pieces.items():
            self._by_piece[min(split, key=uses.__getitem__)].append(glob)
        self._lengths = {len(piece) for piece in self._by_piece}
        # These are each glob's text before its first wildcard, and the clusters that it spells out.
        self._starts = {split[0] for split in pieces.values()}
        self._clusters = {start[:end] for start in self._starts for end in _slashes(start)}

    def naming(self, target: Target | TargetPlan) -> set[str]:
        """Return the globs that match a target's id, or its cluster and namespace."""
        name = target.id
        pieces = {name[i : i + n] for n in self._lengths for i in range(len(name) - n + 1)}
        return {
            glob
            for piece in pieces
            for glob in self._by_piece.get(piece, ())
            if _matches(name, glob) or _matches(target.place, glob)
        }

    def may_name(self, cluster: str) -> bool:
        """Tell whether a glob could match a target of this cluster, whatever its namespace."""
        prefixes = (cluster[:end] for end in range(len(cluster) + 1))
        return cluster in self._clusters or not self._starts.isdisjoint(prefixes)


def _slashes(text: str) -> list[int]:
    return [index for index, character in enumerate(text) if character == "/"]


def _matches(name: str, glob: str) -> bool:
    # Most globs are plain ids, and `fnmatch` would compile a regular expression for each.
    return fnmatchcase(name, glob) if _WILDCARD.search(glob) else name == glob
