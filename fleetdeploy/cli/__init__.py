"""The command line: flags, wiring, signals and exit codes. No decision is made here."""

from fleetdeploy.cli import garbage


def main() -> None:
    garbage.collect_seldom()

    from fleetdeploy.cli.app import app

    garbage.exempt_imports()
    app(prog_name="fleetdeploy")
