"""Where a release keeps a schedule's state."""

import hashlib
import os
from pathlib import Path


def state_file(inventory, selection_digest):
    name = hashlib.sha256(os.fsencode(inventory.resolve())).hexdigest()[:16]
    folder = Path(os.environ["FLEETDEPLOY_STATE_DIR"]) / "schedules"
    return folder / f"{name}-{selection_digest}.json"
