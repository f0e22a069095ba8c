import random

from fleetdeploy.inventory.assemble.selector_index import SelectorIndex
from fleetdeploy.objects import selectors

TERMS = [
    "K=1",
    "K=2",
    "K!=1",
    "K",
    "!K",
    "K in (1,2)",
    "K in (0,1,2)",
    "K notin (2,3)",
    "K>1",
    "K<2",
]


def test_it_finds_what_trying_every_selector_would():
    rng = random.Random(1)

    def selector():
        terms = rng.choices(TERMS, k=rng.randrange(4))
        return ",".join(term.replace("K", rng.choice("abc")) for term in terms) or None

    entries = [(selector(), number) for number in range(500)]
    index = SelectorIndex(entries)
    for _ in range(100):
        labels = {key: rng.choice("0123") for key in rng.sample("abc", rng.randrange(4))}
        expected = [n for text, n in entries if selectors.matches(text, labels)]
        assert index.matching(labels) == expected
