from unittest.mock import AsyncMock, Mock

import anyio
import pytest

from fleetdeploy.kube.bulk import Found
from fleetdeploy.model.release import Contents
from fleetdeploy.ownership.deletion_guard import DeletionGuard
from fleetdeploy.ownership.deletions import Removal
from tests.support.objects import BLUE, identified
from tests.support.workloads import thing

MADE = {"uid": "1", "creationTimestamp": "2027-01-01T00:00:00Z"}
TEMPLATES = {"volumeClaimTemplates": [{"metadata": {"name": "data"}}]}
DATABASE = identified(thing("apps/v1", "StatefulSet", "db", spec=TEMPLATES))
MOUNT = {"volumes": [{"persistentVolumeClaim": {"claimName": "data-db-0"}}]}
SUCCESSOR = Contents((identified(thing("v1", "Pod", "db", spec=MOUNT)),))
PASSWORD = identified(thing("v1", "Secret", "db"))


@pytest.mark.parametrize(
    ("options", "stays"),
    [
        ({}, True),
        ({"allow_data_loss": True}, False),
        ({"after": SUCCESSOR}, False),
        ({"after": SUCCESSOR, "is_undo": True}, True),
        ({"allow_data_loss": True, "is_undo": True}, True),
    ],
)
def test_one_list_of_claims_tells_whether_a_password_stays(options, stays):
    claim = {"metadata": {"name": "data-db-0", **MADE}, "spec": {"volumeName": "disk"}}
    cluster = Mock(read=AsyncMock(return_value=Found()))
    cluster.kube.list = AsyncMock(return_value=[claim])
    found = Found({manifest.ref: {"metadata": MADE} for manifest in (DATABASE, PASSWORD)})
    removal = Removal(BLUE, [DATABASE, PASSWORD], **options)

    inspection = anyio.run(DeletionGuard(cluster).inspect, removal, found)

    assert (PASSWORD.ref in inspection.deletions.staying) == stays
    assert cluster.kube.list.await_count == 1
