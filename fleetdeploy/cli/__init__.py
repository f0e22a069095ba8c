"""The command line: wiring, signals and exit codes, one module per command.

Command modules import what is slow (the engine, Textual) inside their functions, so that
`--help` and `validate` start quickly.
"""

from fleetdeploy.cli import garbage


def main() -> None:
    garbage.collect_seldom()

    from fleetdeploy.cli.app import app

    garbage.exempt_imports()
    app(prog_name="fleetdeploy")
