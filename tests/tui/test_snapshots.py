"""Accept a deliberate change with `pytest tests/tui --snapshot-update`."""

import pytest

from fleetdeploy.model import events as ev
from tests.tui.seat import Operator
from tests.tui.story import Story

SCENES = {
    "planning": (lambda: Story().add(ev.PlanProgress("Rendering", 7, 18)), ()),
    "plan": (lambda: Story().planned(confirm=True), ()),
    "refused": (lambda: Story().refused(), ()),
    "rollout": (lambda: Story().midway(), ()),
    "target": (lambda: Story().midway(), ("enter",)),
    "approval": (lambda: Story().awaiting(), ()),
    "finished": (lambda: Story().finished(), ()),
}


@pytest.mark.parametrize("size", [(80, 24), (120, 36)], ids=["small", "large"])
@pytest.mark.parametrize("scene", SCENES)
def test_the_screen_looks_as_it_did(snap_compare, scene, size):
    story, keys = SCENES[scene]
    ui = Operator(story())

    async def arrive(pilot):
        ui.pilot = pilot
        await ui.catch_up()
        await ui.press(*keys)

    assert snap_compare(ui.app, terminal_size=size, run_before=arrive)
