"""Says which of an inventory's secrets a command needs.

A job that deploys only to staging can then run without production's secrets.
"""

from dataclasses import dataclass, field, replace
from enum import Enum, auto

from fleetdeploy.model import options as opt


class Effort(Enum):
    """How hard we try for a secret, or for a variable of the environment."""

    REQUIRE = auto()
    TRY = auto()
    """A secret that cannot be fetched is a warning, and what needs it is left out."""
    WITHHOLD = auto()
    """No secret's command is run and no secret file is read. What needs it is left out."""


@dataclass(frozen=True, slots=True)
class Demand:
    """How much of an inventory one command needs to have resolved."""

    selection: opt.Selection = field(default_factory=opt.Selection)
    values: Effort | None = Effort.REQUIRE
    """The effort for the selected targets' values. With None, no target's values are read."""
    clusters: Effort = Effort.REQUIRE
    chart: Effort = Effort.REQUIRE
    webhooks: Effort = Effort.REQUIRE
    checks: Effort | None = Effort.REQUIRE
    """The effort for the checks of selected targets. With None, the waves get no checks."""
    runs_generators: bool = True
    """Whether the selected targets' programs with `secret: false` run."""
    runs_listings: bool = True
    """Whether the programs that list namespaces run."""
    required_waves: bool = False
    """Whether to also reach the clusters of the waves that the selected waves require."""

    @classmethod
    def of(cls, options: opt.Options) -> "Demand":
        """Return what the command with these options needs."""
        match options:
            case opt.RunOptions():
                return cls(options.selection, required_waves=True)
            case opt.StatusOptions(reads_values=False):
                selection = options.selection
                return replace(ACCESS_ONLY, selection=selection, values=None, chart=Effort.TRY)
            case opt.PlanOptions() | opt.StatusOptions():
                read_only = cls(options.selection, webhooks=Effort.WITHHOLD, checks=Effort.WITHHOLD)
                return replace(read_only, required_waves=isinstance(options, opt.PlanOptions))
            case opt.RollbackOptions() | opt.UninstallOptions():
                # An orphan can be on any cluster, so every cluster is needed, whatever is selected.
                orphans = isinstance(options, opt.UninstallOptions) and options.orphans
                selection = opt.Selection() if orphans else options.selection
                webhooks = Effort.TRY if options.writes else Effort.WITHHOLD
                return cls(selection, values=None, chart=Effort.TRY, webhooks=webhooks, checks=None)


EVERYTHING = Demand()
ACCESS_ONLY = Demand(
    values=Effort.WITHHOLD,
    chart=Effort.WITHHOLD,
    webhooks=Effort.WITHHOLD,
    checks=Effort.WITHHOLD,
    runs_generators=False,
)
NO_SECRETS = replace(ACCESS_ONLY, clusters=Effort.WITHHOLD, runs_generators=True)
NO_COMMANDS = replace(NO_SECRETS, runs_generators=False, runs_listings=False)
