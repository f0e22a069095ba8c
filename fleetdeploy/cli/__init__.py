"""The command line: flags, wiring, signals and exit codes. No decision is made here."""

from fleetdeploy.cli import garbage, process


def main() -> None:
    """Prepare the process, and run the command line."""
    garbage.collect_seldom()
    process.fill_closed_streams()
    process.raise_file_limit()
    process.skip_generated_client()
    process.import_structlog_without_rich()

    from fleetdeploy.cli.app import app

    garbage.exempt_imports()
    app(prog_name="fleetdeploy")
