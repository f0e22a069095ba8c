"""The long forms of the tests with faults.

    python -m tests.faults sweep
    python -m tests.faults rounds --count 200

A seed fixes a round's fault, Helm major, hook and moment, counted in the run's own requests.
It cannot fix how processes are scheduled, so a failure may take several tries to repeat.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from fleetdeploy.lab import temporary_lab
from tests.faults import rounds, strikes, sweep
from tests.support.api import Cluster


def main():
    parser = argparse.ArgumentParser("python -m tests.faults", description=__doc__.splitlines()[0])
    forms = parser.add_subparsers(required=True)
    swept = forms.add_parser("sweep", help="each passing fault on each request, in turn")
    swept.add_argument("--helm", type=int, choices=(3, 4), nargs="+", default=(3, 4))
    swept.add_argument("--fault", choices=sweep.FAULTS, nargs="+", default=sweep.FAULTS)
    swept.set_defaults(form=_sweep)
    played = forms.add_parser("rounds", help="kills, outages and suspensions at seeded moments")
    played.add_argument("--count", type=int, default=200)
    played.add_argument("--seed", type=int, default=0, help="of the first round")
    played.add_argument("--at-once", type=int, default=20, help="rounds that overlap")
    played.set_defaults(form=_rounds)
    options = parser.parse_args()

    folder = Path(tempfile.mkdtemp(prefix="fleetdeploy-faults-"))
    _say(f"Each run's output is in {folder}, which stays if one fails.")
    results = options.form(options, folder)
    _say(f"\n{_right(results)} of {len(results)} ended right.")
    if _right(results) < len(results):
        sys.exit(1)
    shutil.rmtree(folder)


def _sweep(options, folder):
    results = []
    with temporary_lab(["solo"]) as lab:
        for fault in options.fault:
            plan = [(fault, position) for position in sweep.POSITIONS]
            for helm in options.helm:
                place = folder / f"helm{helm}-{fault}"
                for swept in sweep.sweep(Cluster(lab, "solo"), place, helm, plan):
                    _say(swept)
                    results.append(swept)
    _say(f"\n{sum(each.struck for each in results)} requests were struck.")
    return results


def _rounds(options, folder):
    seeds = range(options.seed, options.seed + options.count)
    played = rounds.play(seeds, options.at_once, folder, _say)
    _say("\n| Fault | Rounds | With a bad upgrade | Ended right |\n|---|---|---|---|")
    for fault in strikes.FAULTS:
        some = [each for each in played if each.strike.fault == fault]
        bad = sum(each.strike.bad for each in some)
        _say(f"| {fault} | {len(some)} | {bad} | {_right(some)} |")
    return played


def _right(results):
    return sum(not each.problems for each in results)


def _say(what):
    print(what, flush=True)


if __name__ == "__main__":
    main()
