"""The command line: wiring, signals and exit codes, one module per command.

Command modules import what is slow (the engine, Textual) inside their functions, so that
`--help` and `validate` start quickly.
"""


def main() -> None:
    from fleetdeploy.cli.app import app

    app(prog_name="fleetdeploy")
