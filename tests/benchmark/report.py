"""The figures, as Markdown."""

import os
import platform
from statistics import median

import psutil

from fleetdeploy.lab import programs

_COLUMNS = {
    "cpu": ("Client CPU, s", ".1f"),
    "own_mb": ("Own MB", ".0f"),
    "total_mb": ("MB in all", ".0f"),
    "requests": ("API requests", ".0f"),
    "watches": ("Watches", ".0f"),
    "helm_started": ("Helm started", ".0f"),
    "helm_at_once": ("Helm at once", ".0f"),
    "harness_cpu": ("Harness CPU, s", ".1f"),
}
_WORDS = {True: "met", False: "NOT met", None: ""}
_PACKAGES = ("kubernetes-server", "kubernetes-helm", "helmfile", "terraform*")


def setting():
    cores, memory = len(os.sched_getaffinity(0)), psutil.virtual_memory().total / 2**30
    return (
        f"{cores} cores ({platform.machine()}) shared with the lab, {memory:.0f} GiB, "
        f"load {os.getloadavg()[0]:.1f} at the start, Python {platform.python_version()}"
    )


def versions():
    records = (
        record
        for package in _PACKAGES
        for record in programs.programs_dir().glob(f"*/conda-meta/{package}-[0-9]*.json")
        # helmfile's package brings a Helm of its own, which is not the one that it is given.
        if record.parents[1].name != "helmfile" or package == "helmfile"
    )
    return ", ".join(sorted({" ".join(each.name.rsplit("-", 2)[:2]) for each in records}))


def figures(results):
    """Medians, and for the wall time its range."""
    head = ["Work", "Contender", "Runs", "Wall, s", *(title for title, _ in _COLUMNS.values())]
    steps = list(dict.fromkeys(key[:2] for key in results))
    rows = []
    for key in sorted(results, key=lambda key: steps.index(key[:2])):
        (step, tenants, contender), runs = key, results[key]
        walls = [each.wall for each in runs]
        spread = f" ({min(walls):.2f}-{max(walls):.2f})" if walls[1:] else ""
        others = (
            format(median(getattr(each, name) for each in runs), style)
            for name, (_, style) in _COLUMNS.items()
        )
        wall = f"{median(walls):.2f}{spread}"
        rows.append([f"{step} {tenants}", contender, str(len(runs)), wall, *others])
    return _table(head, rows)


def verdicts(found):
    rows = [[each.what, each.measured, each.limit, _WORDS[each.met]] for each in found]
    return _table(["fleetdeploy", "Measured", "Limit", "Verdict"], rows)


def _table(head, rows):
    lines = (f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))
    return "".join(lines) if rows else ""
