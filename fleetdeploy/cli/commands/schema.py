"""`schema`: the JSON Schema of inventories, for editors."""

import json

import typer


def schema() -> None:
    """Print the JSON Schema of an inventory, for editors."""
    from fleetdeploy.inventory.schema.json_schema import json_schema

    typer.echo(json.dumps(json_schema(), indent=2))
