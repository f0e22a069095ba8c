"""The health of a saved object, with no cluster and no chart to compare it with."""

from collections.abc import Sequence

from fleetdeploy.model.health_rule import HealthRule
from fleetdeploy.model.objects import Json, Manifest, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.rules.health.by_kind import assess, has_readiness
from fleetdeploy.rules.health.custom.reading import Health, Reading
from fleetdeploy.rules.health.custom.status import read_status
from fleetdeploy.rules.health.custom.user_rules import read_by_rule, rule_for
from fleetdeploy.rules.health.readiness import presence
from fleetdeploy.rules.objects.manifests import group_kind


def reference(obj: Json) -> ObjectRef:
    metadata = obj["metadata"]
    return ObjectRef(*group_kind(obj), metadata.get("namespace"), str(metadata.get("name") or ""))


def read_saved(obj: Json, rules: Sequence[HealthRule]) -> Reading:
    manifest = Manifest(reference(obj), obj)
    rule = rule_for(manifest.ref, rules)
    judged = rule or has_readiness(manifest)
    readiness = assess(manifest, obj, rules) if judged else presence(obj)
    if readiness.ready and (readiness.silent or not judged):
        return Reading(Health.SILENT, "there is nothing to judge it by")
    if readiness.ready:
        return Reading(Health.READY, readiness.summary)
    # A run waits for both alike, so only the status itself tells progress from failure.
    told = read_by_rule(rule, obj) if rule else read_status(obj)
    failed = readiness.final or readiness.reason is Reason.NOT_READY
    if told.reason is readiness.reason:
        failed = told.health is Health.FAILED
    health = Health.FAILED if failed else Health.PROGRESSING
    return Reading(health, readiness.summary, hint=readiness.hint)
