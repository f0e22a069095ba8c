"""Turns the inventory's chart, wherever it is kept, into one private archive per version."""

from fleetdeploy.helm.charts.store import ChartStore

__all__ = ["ChartStore"]
