"""Plays seeded sequences of run, change, rollback, uninstall and kill on a lab of its own.

    python -m tests.sequences --sequences 200

A batch's seed fixes its commands, its charts and its Helm major. It cannot fix how processes are
scheduled, so a kill may land elsewhere when the batch is repeated.
"""

import argparse
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fleetdeploy.lab import temporary_lab
from tests.sequences.batch import Batch
from tests.support.api import Cluster


def main():
    summary = __doc__.splitlines()[0]
    parser = argparse.ArgumentParser("python -m tests.sequences", description=summary)
    parser.add_argument("--sequences", type=int, default=200)
    parser.add_argument("--batch", type=int, default=50, help="sequences that share commands")
    parser.add_argument("--rounds", type=int, default=4, help="random steps of each sequence")
    parser.add_argument("--seed", type=int, default=0, help="of the first batch")
    parser.add_argument("--parallel", type=int, default=2, help="batches that overlap")
    options = parser.parse_args()
    if min(options.sequences, options.batch, options.rounds, options.parallel) < 1:
        parser.error("all but --seed must be at least 1")

    folder = Path(tempfile.mkdtemp(prefix="fleetdeploy-sequences-"))
    print(f"Each command's output is in {folder}, which stays if a sequence fails.", flush=True)
    starts = range(0, options.sequences, options.batch)
    sizes = [min(options.batch, options.sequences - start) for start in starts]
    with temporary_lab(["east"]) as lab, ThreadPoolExecutor(options.parallel) as pool:

        def play(seed, size):
            batch = Batch(Cluster(lab, "east"), folder / str(seed), seed, size)
            failed = [each for each in batch.play(options.rounds, 2).sequences if each.problems]
            print(f"Seed {seed}: {len(failed)} of {size} failed", *failed, sep="\n", flush=True)
            return len(failed), batch.outcomes

        played = list(pool.map(play, range(options.seed, options.seed + len(sizes)), sizes))

    for outcome, count in sorted(sum((each for _, each in played), Counter()).items()):
        print(f"{count:5} {' '.join(outcome)}")
    failures = sum(count for count, _ in played)
    print(f"{options.sequences - failures} of {options.sequences} sequences passed.")
    if failures:
        sys.exit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
