from datetime import timedelta

import pytest

from fleetdeploy.model.fleet import Target
from fleetdeploy.model.release import ReleaseId
from fleetdeploy.plan.order import Installed, with_likely_needs
from tests.support.simulation import START

WIDGETS = frozenset({("x.test", "Widget")})
INVENTORY = [
    Target("a", "system", "operator", key="operator", per_cluster=True),
    Target("a", "kept", "db", key="db", needs=("a/system:operator",)),
    Target("a", "kept", "app", key="app", needs=("a/kept:db",)),
]


def release(name, day=0, chart=None, **more):
    where = ReleaseId(*name.split("/"))
    return Installed(name, where, chart or where.name, START + timedelta(day), **more)


CASES = {
    "by the needs of its namesakes, whatever its age": (
        [release("x/app"), release("x/db", 1), release("system/operator", listed=True)],
        {"x/app": ("x/db",), "x/db": ("system/operator",)},
    ),
    "custom resources before their operator, whatever its age": (
        [release("x/store", contains=WIDGETS), release("x/manager", 1, operates=WIDGETS)],
        {"x/store": ("x/manager",)},
    ),
    "only the operator in its own namespace, if each has one": (
        [
            *(release(f"{tenant}/store", contains=WIDGETS) for tenant in "xyz"),
            *(release(f"{tenant}/manager", 1, operates=WIDGETS) for tenant in "xy"),
        ],
        {
            "x/store": ("x/manager",),
            "y/store": ("y/manager",),
            "z/store": ("x/manager", "y/manager"),
        },
    ),
    "else the newer one first, within a namespace": (
        [release("x/new", 1), release("x/old"), release("y/other", 2)],
        {"x/new": ("x/old",)},
    ),
    "releases of one chart have no order": (
        [release("x/one", chart="web"), release("x/two", 1, chart="web")],
        {},
    ),
    "nothing is guessed between listed releases": (
        [release("x/new", 1, listed=True), release("x/old", listed=True)],
        {},
    ),
}


@pytest.mark.parametrize(("releases", "needs"), CASES.values(), ids=CASES)
def test_orphans_are_ordered_by_the_best_evidence(releases, needs):
    assert with_likely_needs({}, releases, INVENTORY) == needs
