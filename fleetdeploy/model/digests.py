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


def of_parts(chart: Chart, values: Json, set_options: Json) -> str:
    """Return the same digest as `inputs`, given what `options` has returned."""
    return "v1-" + digest([chart.digest, values, set_options])


def options(helm: HelmOptions, shared: Sequence[ObjectPattern], patches: Sequence[Patch]) -> Json:
    """Return the options that count as inputs, without those that are at their defaults."""
    all_options = {
        "noHooks": helm.no_hooks,
        "skipCrds": helm.skip_crds,
        "postRenderer": list(helm.portable_post_renderer),
        "shared": sorted(map(astuple, shared)),
        "patches": [patch.definition for patch in patches],
    }
    return {name: value for name, value in all_options.items() if value}
