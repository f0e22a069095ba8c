"""Draws docs/screenshot.svg: `python -m tests.screenshot`.

It runs the demo's failure scenario, and shows the UI that run's events up to a telling moment.
"""

import io
import json
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import anyio
from rich.console import Console
from rich.segment import Segment, Segments
from rich.terminal_theme import TerminalTheme

from fleetdeploy.model.events import decode_event
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.tui.state.run import RunView, tally
from fleetdeploy.tui.status import Status
from tests.tui.seat import operating

PICTURE = Path(__file__).parents[1] / "docs" / "screenshot.svg"
COMMAND = ["demo", "--scenario", "failure"]
SIZE = (104, 32)

# Background, text, and then the eight colours of a terminal.
_COLOURS = "16181d d7dae0 16181d f0717a 8fcf7a ecc369 6cb0f5 c98fe8 5cc6d0 d7dae0"
# Rich's own frame loads a font from the web.
_FRAME = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{
  font-family: "DejaVu Sans Mono", Menlo, Consolas, monospace;
  font-size: {char_height}px;
}}
.{unique_id}-title {{ font: bold 18px "DejaVu Sans Mono", Menlo, Consolas, monospace; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">
{backgrounds}
<g class="{unique_id}-matrix">{matrix}</g>
</g>
</svg>
"""


def record():
    command = [sys.executable, "-m", "fleetdeploy", *COMMAND, "-o", "jsonl"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    if done.returncode != ExitCode.FAILED:
        sys.exit(f"the scenario ended with exit {done.returncode}")
    return [decode_event(json.loads(line)) for line in done.stdout.splitlines()]


def until_most_telling(events):
    """The last moment with the most targets stuck and the most other states beside them."""
    run, moments = RunView(), []
    for count, event in enumerate(events, 1):
        run.apply(event)
        others = (Status.RUNNING, Status.QUEUED, Status.DEPLOYED)
        stuck = sum(target.label == "stuck" for target in run.running)
        counts = tally(run.targets.values())
        moments.append((stuck, sum(counts[s] > 0 for s in others), count))
    stuck, _, count = max(moments)
    if not stuck:
        sys.exit("no target got stuck")
    return events[:count]


async def draw(events):
    background, text, *palette = (tuple(bytes.fromhex(each)) for each in _COLOURS.split())
    console = Console(width=SIZE[0], record=True, file=io.StringIO(), color_system="truecolor")
    async with operating(SimpleNamespace(events=events, now=events[-1].at), SIZE) as ui:
        await ui.catch_up()
        for strip in ui.strips:
            console.print(Segments([*strip, Segment.line()]), end="")
    svg = console.export_svg(
        title=" ".join(["fleetdeploy", *COMMAND]),
        theme=TerminalTheme(background, text, palette),
        code_format=_FRAME,
        unique_id="ui",
    )
    return re.sub(r" +\n", "\n", svg)


if __name__ == "__main__":
    PICTURE.write_text(anyio.run(draw, until_most_telling(record())))
