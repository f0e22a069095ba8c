"""`schema`: the JSON Schema of inventories, for editors."""

import json

import typer


def schema() -> None:
    """Print the JSON Schema of an inventory, for completion and checks in an editor."""
    from fleetdeploy.inventory.spec import InventorySpec

    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    typer.echo(json.dumps({**dialect, **InventorySpec.model_json_schema()}, indent=2))
