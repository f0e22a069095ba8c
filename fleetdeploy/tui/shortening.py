"""Shortens names and messages for a narrow table, and keeps what tells its rows apart."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

_SHORTEST_CLUSTER = 5
_SHORTEST_MESSAGE = 8


def target_name(name: str, width: int) -> str:
    """Shorten `cluster/namespace` to about `width`, by cutting the middle of the cluster's name."""
    cluster, _, rest = name.partition("/")
    room = max(_SHORTEST_CLUSTER, width - len(rest) - 1)
    if len(cluster) <= room:
        return name
    head = (room - 1) // 2
    return f"{cluster[:head]}…{cluster[head + 1 - room :]}/{rest}"


def first_difference(
    words: Sequence[str], others: Iterable[Sequence[str]]
) -> tuple[int, int] | None:
    """Return the indexes of the word and letter where `words` first differs from another message.

    Of the `others` that differ, the one with the longest common start is used.
    """
    found = []
    for other in others:
        for index, (ours, theirs) in enumerate(zip(words, other, strict=False)):
            if ours != theirs:
                letters = zip(ours, theirs, strict=False)
                common = list(takewhile(lambda pair: pair[0] == pair[1], letters))
                found.append((index, len(common)))
                break
    return max(found, default=None)


def message(text: str, width: int, difference: tuple[int, int] | None) -> str:
    """Cut a message to `width` around its `first_difference`, or else keep its end.

    The end is where a message has its particulars, such as the image.
    """
    if len(text) <= width or width < _SHORTEST_MESSAGE:
        return text
    start = len(text) - width + 1
    word_start = len(text)
    if difference:
        word, letter = difference
        word_start = sum(len(earlier) + 1 for earlier in text.split(" ")[:word])
        if word_start + letter < width * 2 // 3:
            return f"{text[: width - 1]}…"
        near_difference = max(word_start, word_start + letter - width // 2)
        if near_difference < start:
            return f"…{text[near_difference : near_difference + width - 2]}…"
    # Begin with a whole word, if one starts before the part that matters.
    next_word = text.find(" ", start - 1) + 1
    if 0 < next_word <= word_start:
        start = next_word
    return f"…{text[start:]}"
