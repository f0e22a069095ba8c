"""The command line: wiring, signals and exit codes, one module per command.

Command modules import what is slow (the engine, Textual) inside their functions, so that
`--help` and `validate` start quickly.
"""

import atexit
import gc


def main() -> None:
    # Imports make many objects and no garbage. At the default threshold, and again on the way
    # out, the collector would walk them all, for a fifth of the time of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)

    from fleetdeploy.cli.app import app

    gc.freeze()
    app(prog_name="fleetdeploy")
