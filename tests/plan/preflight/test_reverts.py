from dataclasses import replace
from datetime import timedelta
from unittest.mock import Mock

import pytest

from fleetdeploy.fleet.fleet import BoundTarget
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.release import ReleaseId, Revision
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.preflight.reverts import revert_order
from tests.support.objects import SERVED
from tests.support.records import THEN
from tests.support.releases import observed


def orphan(cluster, name, first_deployed, oldest_kept):
    seen = observed((Revision(20, "deployed", "uid", oldest_kept),), chart=name)
    seen = replace(seen, stored={20: replace(seen.last, first_deployed=first_deployed)})
    spec = Target("eu", "acme", name, key=name)
    return Assessment(BoundTarget(spec.id, spec, cluster, ReleaseId("acme", name)), seen)


@pytest.mark.anyio
async def test_a_release_stays_the_older_one_once_helm_has_pruned_its_first_revisions():
    cluster = Mock(served=SERVED)
    database = orphan(cluster, "db", "2026-01-01T10:00:00.123456789Z", THEN + timedelta(days=9))
    app = orphan(cluster, "app", "2026-02-01T10:00:00+01:00", THEN)
    fleet = Mock(needs={}, listed_at=lambda _: set(), inventory=Mock(targets=()))

    assert await revert_order(fleet, [database, app]) == {database.id: [app.id]}
