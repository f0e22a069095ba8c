"""Finds the lines that two texts have in common.

Lines that each side has exactly once are matched first, as in a patience diff. Between them, each
difference ends at the nearest lines that agree. The result is right, but not always the shortest.

`difflib` takes quadratic time when many lines change, as in a large CRD.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence

Pair = tuple[int, int]


def shared_lines(left: Sequence[str], right: Sequence[str]) -> Iterator[Pair]:
    """Yield the left and the right position of each matched line, in ascending order."""
    i = j = 0
    for end, new_end in (*_rising(_unique_pairs(left, right)), (len(left), len(right))):
        yield from ((i + a, j + b) for a, b in _nearest_pairs(left[i:end], right[j:new_end]))
        if end < len(left):
            yield end, new_end
        i, j = end + 1, new_end + 1


def _unique_pairs(left: Sequence[str], right: Sequence[str]) -> list[Pair]:
    here, there = Counter(left), Counter(right)
    places = {line: j for j, line in enumerate(right)}
    return [(i, places[line]) for i, line in enumerate(left) if here[line] == there[line] == 1]


def _rising(pairs: list[Pair]) -> list[Pair]:
    """Return the longest selection of the pairs that is in order on the right side too."""
    ends: list[Pair] = []
    previous: dict[Pair, Pair | None] = {}
    for pair in pairs:
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        previous[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    chain = ends[-1:]
    while chain and (earlier := previous[chain[-1]]):
        chain.append(earlier)
    return chain[::-1]


def _nearest_pairs(left: Sequence[str], right: Sequence[str]) -> Iterator[Pair]:
    i = j = 0
    while pair := _next_pair(left, right, i, j):
        yield pair
        i, j = pair[0] + 1, pair[1] + 1


def _next_pair(left: Sequence[str], right: Sequence[str], i: int, j: int) -> Pair | None:
    """Find the nearest equal lines from these positions on.

    Both sides are read at the same pace, so the cost is proportional to the lines that are skipped.
    """
    passed_left: dict[str, int] = {}
    passed_right: dict[str, int] = {}
    for step in range(max(len(left) - i, len(right) - j)):
        a, b = i + step, j + step
        if a < len(left) and b < len(right) and left[a] == right[b]:
            return a, b
        if a < len(left):
            if left[a] in passed_right:
                return a, passed_right[left[a]]
            passed_left.setdefault(left[a], a)
        if b < len(right):
            if right[b] in passed_left:
                return passed_left[right[b]], b
            passed_right.setdefault(right[b], b)
    return None
