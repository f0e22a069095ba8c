"""The labels that we put on Helm's release records, and Helm's own marks on objects.

Helm copies labels to later revisions, whoever makes them. So the labels describe a revision only
while `REVISION` holds that revision's own number.
"""

import re

from fleetdeploy.model.digests import digest
from fleetdeploy.model.objects import Json
from fleetdeploy.model.release import ReleaseId, Revision
from fleetdeploy.objects.manifests import metadata

INVENTORY = "fleetdeploy.io/inventory"
INPUTS = "fleetdeploy.io/inputs"
CHART = "fleetdeploy.io/chart"
"""The start of the inputs digest, a dot, and a digest of the chart's content."""
REVISION = "fleetdeploy.io/revision"
RUN = "fleetdeploy.io/run"
"""The run that made the revision. For a rollback, it is the run that was undone."""
INSTALLED = "fleetdeploy.io/installed"
"""The number of the revision that last installed the release. Upgrades are meant to inherit it."""
ADOPTED = "fleetdeploy.io/adopted-until"
"""When the newest object that the install took over was created, in Unix time. It is inherited."""

OWNER_NAME = "meta.helm.sh/release-name"
OWNER_NAMESPACE = "meta.helm.sh/release-namespace"
MANAGED_BY = "app.kubernetes.io/managed-by"

_INPUTS_PREFIX = 19


def label_value(text: str) -> str:
    """Return a valid label value for any text: itself if possible, or else with a digest."""
    # Helm reads `null` as an order to remove the label.
    if re.fullmatch(r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?", text, re.A) and text != "null":
        return text
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', text)[:50]}-{digest(text, 10)}".lstrip("-")


def stamp(inventory: str, run: str, revision: int, inputs: str) -> dict[str, str]:
    """Return the labels that mark a revision as made by this run, from these inputs."""
    return {
        INVENTORY: label_value(inventory),
        RUN: label_value(run),
        REVISION: str(revision),
        INPUTS: inputs,
    }


def chart_stamp(inputs: str, chart_digest: str) -> dict[str, str]:
    """Return the label that records which chart content these inputs had."""
    return {CHART: f"{inputs[:_INPUTS_PREFIX]}.{digest(chart_digest)}"}


def is_of_chart(revision: Revision, chart_digest: str) -> bool | None:
    """Tell whether a revision was made from this chart content.

    Returns None if the revision does not say, or has only inherited the label.
    """
    inputs, label = inputs_of(revision), revision.labels.get(CHART, "")
    if not (inputs and label.startswith(f"{inputs[:_INPUTS_PREFIX]}.")):
        return None
    return label == chart_stamp(inputs, chart_digest)[CHART]


def is_ours(revision: Revision) -> bool:
    """Tell whether our labels were written for this very revision, and not inherited."""
    return revision.labels.get(REVISION) == str(revision.number)


def is_of_run(revision: Revision, run: str) -> bool:
    """Tell whether this run made the revision."""
    return is_ours(revision) and revision.labels.get(RUN) == label_value(run)


def is_managed(revision: Revision) -> bool:
    """Tell whether any inventory manages the release. An inherited label counts."""
    return INVENTORY in revision.labels


def is_of_inventory(revision: Revision, inventory: str) -> bool:
    """Tell whether this inventory manages the release. An inherited label counts."""
    return revision.labels.get(INVENTORY) == label_value(inventory)


def inputs_of(revision: Revision) -> str | None:
    """Return the digest of a revision's inputs, or None if we did not label it."""
    return (revision.labels.get(INPUTS) or None) if is_ours(revision) else None


def inputs_of_goal(revision: Revision) -> str:
    """Return the inputs digest of a revision to roll back to, or "" if it is not known.

    An earlier rollback to this revision may have left the number of the revision that it made in
    the `REVISION` label. The inputs are still right in that case, so a higher number is accepted.
    """
    described = revision.labels.get(REVISION, "")
    ours = described.isdecimal() and int(described) >= revision.number
    return revision.labels.get(INPUTS, "") if ours else ""


def owner(live: Json) -> ReleaseId | None:
    """Return the release that Helm's annotations name as an object's owner."""
    annotations = metadata(live, "annotations")
    name, namespace = annotations.get(OWNER_NAME), annotations.get(OWNER_NAMESPACE)
    return ReleaseId(namespace, name) if name and namespace else None


def owned(body: Json, release: ReleaseId) -> Json:
    """Return an object with the label and the annotations that mark it as owned by a release."""
    marks = {OWNER_NAME: release.name, OWNER_NAMESPACE: release.namespace}
    meta = {
        **(body.get("metadata") or {}),
        "labels": {**metadata(body, "labels"), MANAGED_BY: "Helm"},
        "annotations": {**metadata(body, "annotations"), **marks},
    }
    return {**body, "metadata": meta}
