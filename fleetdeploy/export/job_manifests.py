"""Builds the Job or the CronJob that runs a rollout, with its account and its ConfigMap."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from shlex import quote

import yaml

from fleetdeploy.export.bundle import HOME, KUBECONFIG, MOUNT, Bundle
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.objects import Json
from fleetdeploy.model.options import RUN_ID_VARIABLE
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.model.text import printable

_FIXED_USER = dict.fromkeys(("runAsUser", "runAsGroup", "fsGroup"), 65532)
_RETRIES = 2
# Enough to store a revision as failed, report to the other shards and call the webhooks.
_GRACE_SECONDS = 90
# The exit codes that another attempt would only repeat.
_FINAL_EXIT_CODES = (ExitCode.FAILED, ExitCode.BAD_INPUT, ExitCode.BLOCKED, ExitCode.DEFERRED)
_BATCH = "batch.kubernetes.io"


@dataclass(frozen=True, slots=True)
class JobOptions:
    """What the user chose with the flags of `export`."""

    name: str
    namespace: str
    image: str
    shards: int | None
    cluster_role: str
    flags: tuple[str, ...]
    """The flags that are handed to `run`."""
    fixed_user: bool
    """Whether the pod names its user. OpenShift refuses that, as it assigns the ids itself."""

    @property
    def env_secret(self) -> str:
        """The name of the optional Secret that has variables for other programs."""
        return f"{self.name}-env"


def _manifests(bundle: Bundle, options: JobOptions) -> list[Json]:
    """Return the objects to apply, with the Job or the CronJob last. Raises InputError."""
    # The ConfigMap is named after its contents, so that a running Job keeps its own files.
    config_map = f"{options.name}-{_digest(bundle.contents)}"
    objects = [
        _object("v1", "ServiceAccount", options.name, options),
        _object("v1", "ConfigMap", config_map, options, immutable=True, **bundle.contents),
    ]
    if bundle.in_cluster:
        objects.append(_binding(options))
    job = _job(_pod(bundle, options, config_map), options)
    schedule = bundle.inventory.schedule
    if schedule.cron is None:
        # A Job's pod template is immutable, so a changed export must create a new Job.
        name = f"{options.name}-{_digest(job)}"
        return [*objects, _object("batch/v1", "Job", name, options, spec=job)]
    spec = {
        "schedule": _schedule(schedule.cron),
        "timeZone": schedule.timezone,
        "concurrencyPolicy": "Forbid",
        "failedJobsHistoryLimit": 3,
        "jobTemplate": {"metadata": {"labels": _labels(options)}, "spec": job},
    }
    return [*objects, _object("batch/v1", "CronJob", options.name, options, spec=spec)]


def _job(pod: Json, options: JobOptions) -> Json:
    # With shards, fail only the index. Failing the Job would kill the other shards' pods, which
    # stop safely by themselves.
    do_not_retry = {
        "action": "FailIndex" if options.shards else "FailJob",
        "onExitCodes": {"operator": "In", "values": [int(code) for code in _FINAL_EXIT_CODES]},
    }
    retry_if_evicted = {
        "action": "Ignore",
        "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}],
    }
    indexed = {
        "completionMode": "Indexed",
        "completions": options.shards,
        "parallelism": options.shards,
        "backoffLimitPerIndex": _RETRIES,
    }
    return {
        **(indexed if options.shards else {"backoffLimit": _RETRIES}),
        "podFailurePolicy": {"rules": [retry_if_evicted, do_not_retry]},
        "template": {"metadata": {"labels": _labels(options)}, "spec": pod},
    }


def _pod(bundle: Bundle, options: JobOptions, config_map: str) -> Json:
    sources = [{"configMap": {"name": config_map, "items": bundle.items}}]
    secret_items = list(bundle.secret_items)
    if bundle.uses_default_kubeconfig:
        secret_items.append({"key": KUBECONFIG, "path": KUBECONFIG})
    if secret_items:
        sources.append({"secret": {"name": options.name, "items": secret_items}})
    mounts: list[Json] = [
        {"name": "files", "mountPath": MOUNT, "readOnly": True},
        {"name": "home", "mountPath": HOME},
        {"name": "tmp", "mountPath": "/tmp"},
    ]
    for path, place in bundle.extra_mounts.items():
        mounts.append({"name": "files", "mountPath": path, "subPath": place, "readOnly": True})
    container = {
        "name": "fleetdeploy",
        "image": options.image,
        "command": ["fleetdeploy"],
        "args": _arguments(bundle, options),
        "env": _environment(bundle, options),
        "envFrom": [{"secretRef": {"name": options.env_secret, "optional": True}}],
        "volumeMounts": mounts,
        "resources": {"requests": {"cpu": "1", "memory": "1Gi"}},
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }
    return {
        "serviceAccountName": options.name,
        "automountServiceAccountToken": bundle.in_cluster,
        "enableServiceLinks": False,
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": _GRACE_SECONDS,
        "securityContext": {
            "runAsNonRoot": True,
            **(_FIXED_USER if options.fixed_user else {}),
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [container],
        "volumes": [
            {"name": "files", "projected": {"sources": sources}},
            {"name": "home", "emptyDir": {}},
            # Values and credentials are handed to Helm in files, which must not reach a disk.
            {"name": "tmp", "emptyDir": {"medium": "Memory"}},
        ],
    }


def _arguments(bundle: Bundle, options: JobOptions) -> list[str]:
    words = [_verbatim(word) for word in ("run", bundle.inventory_path, "--yes", *options.flags)]
    if bundle.inventory.schedule.cron:
        words.append("--skip-failed")
    if options.shards:
        words.append(f"--shard=$(FLEETDEPLOY_SHARD)/{options.shards}")
    return words


def _environment(bundle: Bundle, options: JobOptions) -> list[Json]:
    fields = {
        "FLEETDEPLOY_JOB": f"metadata.labels['{_BATCH}/job-name']",
        "FLEETDEPLOY_JOB_UID": f"metadata.labels['{_BATCH}/controller-uid']",
    }
    if options.shards:
        fields["FLEETDEPLOY_SHARD"] = f"metadata.annotations['{_BATCH}/job-completion-index']"
    # The run id includes the uid, so that a recreated Job ignores its predecessor's shard reports.
    own = {RUN_ID_VARIABLE: "$(FLEETDEPLOY_JOB)-$(FLEETDEPLOY_JOB_UID)", "HOME": HOME}
    if bundle.uses_default_kubeconfig:
        own["KUBECONFIG"] = f"{MOUNT}/{KUBECONFIG}"
    plain, secret = bundle.requirements.variables, bundle.requirements.secret_variables
    if clash := {*plain, *secret} & {*fields, *own, "KUBECONFIG", "PATH", "TMPDIR"}:
        cause = f"the inventory reads ${min(clash)}, which means something else in a pod"
        raise InputError(Problem(cause, "Use a variable of another name, or `~/` for $HOME."))
    values = own | {name: _verbatim(value) for name, value in sorted(plain.items())}
    return [
        *({"name": n, "valueFrom": {"fieldRef": {"fieldPath": at}}} for n, at in fields.items()),
        *({"name": name, "value": value} for name, value in values.items()),
        *(
            {"name": name, "valueFrom": {"secretKeyRef": {"name": options.name, "key": name}}}
            for name in sorted(secret)
        ),
    ]


def _binding(options: JobOptions) -> Json:
    group = "rbac.authorization.k8s.io"
    return {
        "apiVersion": f"{group}/v1",
        "kind": "ClusterRoleBinding",
        "metadata": {"name": f"{options.namespace}:{options.name}", "labels": _labels(options)},
        "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": options.cluster_role},
        "subjects": [
            {"kind": "ServiceAccount", "name": options.name, "namespace": options.namespace}
        ],
    }


def _schedule(cron: str) -> str:
    """Return a cron expression as a CronJob takes it. Raises InputError."""
    fields = cron.lower().split()
    if len(fields) == 5:
        day_of_month, day_of_week = fields[2], fields[4]
        # After a slash, 7 is a step and not Sunday.
        if "l" in day_of_month or re.search("[l#]|(?<!/)7", day_of_week):
            cause = f"a CronJob does not understand the schedule {cron!r}"
            raise InputError(Problem(cause, "It has no L and no #, and its Sunday is 0."))
    return " ".join(fields)


def _object(api_version: str, kind: str, name: str, options: JobOptions, **fields: object) -> Json:
    metadata = {"name": name, "namespace": options.namespace, "labels": _labels(options)}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def _labels(options: JobOptions) -> Json:
    return {"app.kubernetes.io/name": "fleetdeploy", "app.kubernetes.io/instance": options.name}


def _verbatim(text: str) -> str:
    """Escape `$`, because Kubernetes expands `$(NAME)` in arguments and variables."""
    return text.replace("$", "$$")


def _digest(value: Json) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]


class _Dumper(yaml.SafeDumper):
    """Writes multi-line strings as YAML block scalars, so that embedded files can be reviewed.

    `helm_yaml.dump` is faster, but would put a file that has an emoji on one line.
    """

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # Go reads more words as numbers and booleans than PyYAML, such as 1e3 and y.
        ambiguous = len(data) == 1 or (data[:1] in "+-.0123456789" and not data.startswith("--"))
        style = "'" if ambiguous else None
        if "\n" in data:
            style = "|"
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)

    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_str)


def as_yaml(bundle: Bundle, options: JobOptions) -> str:
    """Write the objects as YAML, below a comment on how to apply them. Raises InputError."""
    objects = _manifests(bundle, options)
    lines = printable("\n".join(_instructions(bundle, options))).splitlines()
    comment = "".join(f"# {line}".rstrip() + "\n" for line in lines)
    return comment + yaml.dump_all(
        objects, None, _Dumper, explicit_start=True, sort_keys=False, allow_unicode=True, width=999
    )


def _instructions(bundle: Bundle, options: JobOptions) -> Iterator[str]:
    yield f"Made by `fleetdeploy export` from {bundle.inventory.path.name}. To use it, in bash:"
    yield ""
    yield f"  kubectl create namespace {options.namespace}"
    if sources := list(_secret_sources(bundle)):
        create = f"  kubectl create secret generic {options.name} --namespace {options.namespace}"
        yield " \\\n    --from-file=".join([create, *sources])
    yield "  kubectl apply --server-side --filename THIS_FILE"
    yield ""
    if bundle.uses_default_kubeconfig:
        yield "YOUR_KUBECONFIG must hold the inventory's contexts, and name no other file."
    programs = ["fleetdeploy", "helm", *sorted(bundle.requirements.programs)]
    yield f"The image must hold: {', '.join(programs)}."
    yield f"Variables for other programs can go in the optional Secret {options.env_secret}."


def _secret_sources(bundle: Bundle) -> Iterator[str]:
    if bundle.uses_default_kubeconfig:
        yield f"{KUBECONFIG}=YOUR_KUBECONFIG"
    for key, path in bundle.secret_files.items():
        yield quote(f"{key}={path}")
    for name in sorted(bundle.requirements.secret_variables):
        # Unlike --from-literal, this keeps the value off the command line.
        yield f'{name}=<(printf %s "${name}")'
