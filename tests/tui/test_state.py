import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetdeploy.model import events as ev
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.reasons import Reason
from fleetdeploy.tui.state import target as limits
from fleetdeploy.tui.state.map_layout import lay_out
from fleetdeploy.tui.state.run import Estimate, RunView, estimate, tally
from fleetdeploy.tui.status import Status
from tests.tui.story import PROGRESS, PULL, Story, fleet_of


def folded(story):
    run = RunView()
    for event in story.events:
        run.apply(event)
    run.mark_stuck(story.now)
    return run


@pytest.mark.parametrize(
    ("waiting_for", "seconds", "status"),
    [
        (PULL, 0, Status.STUCK),
        (PROGRESS, 600, Status.RUNNING),
        (Failure(Reason.PROBE_FAILING, "503"), 29, Status.RUNNING),
        (Failure(Reason.PROBE_FAILING, "503"), 30, Status.STUCK),
    ],
)
def test_a_target_is_stuck_on_an_error_or_when_a_usual_wait_lasts(waiting_for, seconds, status):
    run = folded(Story().planned().start("eu-1/blue").hold("eu-1/blue", waiting_for).wait(seconds))
    assert run.targets["eu-1/blue"].status is status
    assert tally(run.targets.values())[status] == 1


def test_progress_that_arrives_after_the_outcome_is_ignored():
    story = Story().planned().start("eu-1/blue").end("eu-1/blue")
    target = folded(story.add(ev.TargetWaiting("eu-1/blue", PULL))).targets["eu-1/blue"]
    assert (target.status, target.reason) == (Status.DEPLOYED, "revision 8")


def test_a_talkative_target_takes_bounded_memory():
    story = Story().planned()
    for turn in range(500):
        story.start("eu-1/blue").add(
            ev.TargetOutput("eu-1/blue", "helm", ("x" * 9000,)),
            ev.TargetOutput("eu-1/blue", "logs", ("line",), f"pod-{turn}"),
        )
    target = folded(story).targets["eu-1/blue"]
    assert len(target.timeline) == limits.MOST_MOMENTS
    assert target.output["helm"] == ("x" * limits.LONGEST_LINE,) * limits.MOST_LINES
    assert list(target.logs) == [f"pod-{turn}" for turn in range(500 - limits.MOST_LOGS, 500)]


def test_the_estimate_is_the_remaining_rounds_at_the_pace_so_far():
    plan = fleet_of(1, 20)
    ids = [target.id for target in plan.targets]
    story = Story().planned(plan).add(ev.WaveOpened("all")).start(*ids[:4])
    assert estimate(folded(story), story.now) is None
    story.wait(10).end(*ids[:4]).start(*ids[4:8]).wait(5)
    assert estimate(folded(story), story.now) == Estimate(35, at_least=False)


def test_after_only_a_canary_the_estimate_is_a_lower_bound_with_the_soak():
    story = Story().soaking()
    assert estimate(folded(story), story.now) == Estimate(105 + 20 + 20, at_least=True)


@settings(max_examples=60)
@given(
    sizes=st.lists(st.integers(1, 60), min_size=1, max_size=30),
    times=st.sampled_from([1, 7]),
    width=st.integers(30, 200),
    height=st.none() | st.integers(1, 12),
)
def test_the_map_fits_and_holds_every_target_once(sizes, times, width, height):
    clusters = {f"c{c}": [(c, n) for n in range(size)] for c, size in enumerate(sizes * times)}
    layout = lay_out(clusters, width, height)
    cells = [layout.cell_at(x, y) for y in range(len(layout.rows)) for x in range(width)]
    reachable = {target for cell in cells if cell for target in cell}
    placed = [t for row in layout.rows for block in row for cell in block.cells for t in cell]
    assert placed == [target for targets in clusters.values() for target in targets]
    assert reachable == set(placed)
    assert len(layout.rows) <= height if height else layout.per_cell == 1
