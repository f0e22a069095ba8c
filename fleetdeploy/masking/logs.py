"""Hides the credentials that a container has logged, which we may never have been told of."""

import re

from fleetdeploy.masking.credentials import PRIVATE_KEY_HEADER, SHAPES
from fleetdeploy.masking.masker import MASK

_PRIVATE_KEY = re.compile(rf"({PRIVATE_KEY_HEADER}).*?(?=-----END|\Z)", re.S)
# Plain words after a colon are no credential, as in `invalid token: signature has expired`.
_SENTENCE = re.compile(r"(?<=: )[A-Za-z]+ [A-Za-z]+(?![\w=:])")


def masked(log: str) -> str:
    """Hide whatever has the shape of a credential, and the rest of its line.

    The rest is hidden because the match may be the start of a longer declared secret, whose end
    alone would not be recognised.
    """
    lines = []
    for line in _PRIVATE_KEY.sub(rf"\1 {MASK} ", log).splitlines():
        starts = [found.start(1) for shape in SHAPES for found in shape.finditer(line) if found[1]]
        first = min((start for start in starts if not _SENTENCE.match(line, start)), default=None)
        lines.append(line if first is None else line[:first] + MASK)
    return "\n".join(lines)
