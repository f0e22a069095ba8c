"""What `fleetdeploy demo` shows: ordinary inventories of small charts, for the lab's clusters."""

from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent
CLUSTERS = ("east", "west")


@dataclass(frozen=True, slots=True)
class Script:
    """One demonstration: an inventory, and what happens around its rollout."""

    synopsis: str
    inventory: Path
    before: Path | None = None
    """An inventory that is rolled out first, without being shown, to set up the demonstration."""
    approvals: frozenset[str] = frozenset()
    """The waves to approve when nobody is there to ask."""


SCRIPTS = {
    "rollout": Script("one chart goes to 12 namespaces on 2 clusters", FOLDER / "rollout.yaml"),
    "conflict": Script(
        "12 releases claim the same cluster-wide object, so the plan is refused",
        FOLDER / "conflict.yaml",
    ),
    "failure": Script(
        "an upgrade breaks 3 of 12 releases, and those are rolled back",
        FOLDER / "failure.yaml",
        before=FOLDER / "before-failure.yaml",
    ),
    "waves": Script(
        "12 releases go out in three waves, with a soak and an approval",
        FOLDER / "waves.yaml",
        approvals=frozenset({"everyone"}),
    ),
    "stack": Script(
        "an operator goes to 2 clusters, then a database and a shop to each of 12 namespaces",
        FOLDER / "stack.yaml",
    ),
}
