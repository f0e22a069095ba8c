from unittest.mock import Mock

import pytest

from fleetdeploy.fleet.bus import EventBus
from fleetdeploy.fleet.fleet import BoundTarget
from fleetdeploy.model.desired import Deployed
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.release import Contents, ReleaseId
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.presentation import as_plan
from tests.support.releases import CHART, holding, observed, ours


@pytest.mark.parametrize(
    ("renders", "changes"),
    [((holding(a="2"),), ["change"]), ((Contents(),), ["remove"]), ((), [])],
    ids=["changed", "renders nothing", "not rendered"],
)
def test_an_upgrade_has_a_diff_once_it_is_rendered(renders, changes):
    spec = Target("eu", "blue", "web")
    target = BoundTarget(spec.id, spec, Mock(), ReleaseId("blue", "web"))
    assessment = Assessment(target, observed(ours("deployed"), renders=renders))
    assessment = assessment.desiring(Deployed("shop", CHART, {"enabled": False}, "v1-other"))

    plan = as_plan(Mock(bus=EventBus(), charts={}), [assessment], diffs=True)

    assert [found.change for found in plan.targets[0].changes] == changes
