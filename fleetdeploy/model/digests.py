"""Digests that are stored in clusters, and so must come out the same in every release."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import astuple

from fleetdeploy.model.fleet import Chart, HelmOptions, ObjectPattern, Patch
from fleetdeploy.model.objects import Json


def digest(data: object, length: int = 32) -> str:
    """Return a hash of JSON data that does not depend on the order of its keys."""
    text = json.dumps(data, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def inputs(
    chart: Chart,
    values: Json,
    helm: HelmOptions,
    shared: Sequence[ObjectPattern],
    patches: Sequence[Patch] = (),
) -> str:
    """Return the digest of all the inputs that decide what a revision holds.

    Revisions store this digest, so computing it differently would upgrade every target.
    """
    return of_parts(chart, values, options(helm, shared, patches))


def of_parts(chart: Chart, values: Json, chosen: Json) -> str:
    """Return the same digest as `inputs`, given the result of `options` as `chosen`."""
    return "v1-" + digest([chart.digest, values, chosen])


def options(helm: HelmOptions, shared: Sequence[ObjectPattern], patches: Sequence[Patch]) -> Json:
    """Return the options that count as inputs, without those that are at their defaults."""
    every = {
        "noHooks": helm.no_hooks,
        "skipCrds": helm.skip_crds,
        # Only file names count, because a program's folder differs from machine to machine.
        "postRenderer": [word.rpartition("/")[2] for word in helm.post_renderer],
        "shared": sorted(map(astuple, shared)),
        "patches": [patch.definition for patch in patches],
    }
    return {name: value for name, value in every.items() if value}
