"""Plays seeded rounds of a 20-target rollout with a fault in it, and counts those that converge.

    python -m tests.faults --rounds 50

A seed fixes the fault, the Helm major, the hook and the moment, counted in the run's own events.
It cannot fix how processes are scheduled, so a failure may take several tries to repeat.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from tests.faults.rounds import play
from tests.faults.strikes import FAULTS


def main():
    parser = argparse.ArgumentParser("python -m tests.faults", description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0, help="of the first round")
    parser.add_argument("--lanes", type=int, default=3, help="rounds that overlap")
    options = parser.parse_args()
    if min(options.rounds, options.lanes) < 1:
        parser.error("--rounds and --lanes must be at least 1")

    folder = Path(tempfile.mkdtemp(prefix="fleetdeploy-faults-"))
    print(f"Each run's output is in {folder}, which stays if a round fails.", flush=True)
    seeds = range(options.seed, options.seed + options.rounds)
    lanes = min(options.lanes, options.rounds)
    played = play(seeds, lanes, folder, lambda each: print(each, flush=True))

    print(
        "\n| Fault | Rounds | Converged | Releases left pending for the rerun |\n|---|---|---|---|"
    )
    for fault in FAULTS:
        some = [each for each in played if each.strike.fault == fault]
        pending = sum(each.pending for each in some)
        print(f"| {fault} | {len(some)} | {_converged(some)} | {pending} |")
    print(f"\n{_converged(played)} of {len(played)} rounds converged after one plain rerun.")
    if _converged(played) < len(played):
        sys.exit(1)
    shutil.rmtree(folder)


def _converged(played):
    return sum(not each.problems for each in played)


if __name__ == "__main__":
    main()
