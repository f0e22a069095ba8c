"""Each contender writes its files into the arena's folder, and returns the command to time."""

import json
import subprocess
import sys

import yaml

from fleetdeploy.lab import programs
from tests.benchmark.work import STATUS, NotDoneError
from tests.support.charts import write_file

FLEETDEPLOY, LOOP, TERRAFORM, FLOOR = "fleetdeploy", "loop", "terraform", "floor"
UNSETTLED = "fleetdeploy-settle-0"
HELMFILE, TUNED_HELMFILE = "helmfile", "helmfile-skip-deps"

OURS = [sys.executable, "-m", "fleetdeploy"]
_TIMEOUT = 1800


def write_inventory(folder, work, revision, **more):
    first, *others = work.releases

    def release(key, delay):
        return {
            "chart": f"./{key}",
            "values": work.values("${{ namespace }}", key, revision, delay),
        }

    def tenant(name):
        delays = {key: {"vars": {"delay": str(work.delay(name, key))}} for key in work.releases}
        return {"name": name, "releases": delays} if others else name

    if others:
        stack = {
            key: {**release(key, "${{ vars.delay }}"), "needs": list(work.needs(key))}
            for key in work.releases
        }
        what = {"name": "benchmark", "releases": stack}
    else:
        what = {**release(first, work.ready_after), "release": first}
    inventory = {
        **what,
        "rollout": {"parallel": work.parallel, "perCluster": work.parallel, "timeout": _TIMEOUT},
        "clusters": [
            {"name": name, "namespaces": list(map(tenant, work.namespaces(name)))}
            for name in work.clusters
        ],
    }
    return write_file(folder / "inventory.yaml", inventory | more)


def _fleetdeploy(arena, work, revision):
    return [*OURS, "run", write_inventory(arena.folder, work, revision)]


def _unsettled(arena, work, revision):
    """Like `helm --wait`, it takes a container with no readiness probe at its word."""
    return [*OURS, "run", write_inventory(arena.folder, work, revision, health={"settle": 0})]


def _loop(arena, work, revision):
    lines = [
        f"{target.release} ./{target.release} --kube-context {target.cluster} "
        f"-n {target.namespace} -f {_values(arena, work, target, revision)}\n"
        for target in work.targets
    ]
    write_file(arena.folder / "targets", "".join(lines))
    helm = [arena.helm, "upgrade", "--install", "--wait", "--create-namespace"]
    return ["xargs", "-a", "targets", "-L1", f"-P{work.parallel}", *helm, f"--timeout={_TIMEOUT}s"]


def other_command(contender, verb, arena, work):
    """`rollback`, `uninstall` or `status`, for the targets that the contender has deployed."""
    if contender == FLEETDEPLOY:
        return [*OURS, verb, arena.folder / "inventory.yaml", *["--yes"] * (verb != STATUS)]
    lines = (f"{t.release} --kube-context {t.cluster} -n {t.namespace}\n" for t in work.targets)
    write_file(arena.folder / "targets", "".join(lines))
    return ["xargs", "-a", "targets", "-L1", f"-P{work.parallel}", arena.helm, verb, "--wait"]


def template_command(contender, flags, arena, work):
    """`template` for every target. The loop never asks a cluster, whatever `flags` we get."""
    if contender == FLEETDEPLOY:
        return [*OURS, "template", write_inventory(arena.folder, work, 1), *flags]
    lines = (
        f"{t.release} ./{t.release} -n {t.namespace} -f {_values(arena, work, t, 1)}\n"
        for t in work.targets
    )
    write_file(arena.folder / "targets", "".join(lines))
    return ["xargs", "-a", "targets", "-L1", f"-P{work.parallel}", arena.helm, "template"]


def _helmfile(arena, work, revision):
    releases = [
        {
            "name": target.release,
            "chart": f"./{target.release}",
            "kubeContext": target.cluster,
            "namespace": target.namespace,
            "needs": ["/".join(target._replace(release=n)) for n in work.needs(target.release)],
            "values": [_values(arena, work, target, revision)],
        }
        for target in work.targets
    ]
    defaults = {"wait": True, "createNamespace": True, "timeout": _TIMEOUT}
    write_file(arena.folder / "helmfile.yaml", {"helmDefaults": defaults, "releases": releases})
    program = programs.installed("helmfile", "helmfile") / "helmfile"
    return [program, "sync", f"--helm-binary={arena.helm}", f"--concurrency={work.parallel}"]


def _tuned_helmfile(arena, work, revision):
    """Left to itself it builds the chart's dependencies, of which there are none."""
    return [*_helmfile(arena, work, revision), "--skip-deps"]


def _terraform(arena, work, revision):
    providers = [
        {"alias": name, "kubernetes": {"config_path": "kubeconfig", "config_context": name}}
        for name in work.clusters
    ]
    releases = {
        namespace: {
            "provider": f"helm.{cluster}",
            "name": release,
            "chart": f"./{release}",
            "namespace": namespace,
            "create_namespace": True,
            "timeout": _TIMEOUT,
            "values": [json.dumps(work.values(namespace, release, revision))],
        }
        for cluster, namespace, release in work.targets
    }
    module = {"provider": {"helm": providers}, "resource": {"helm_release": releases}}
    write_file(arena.folder / "main.tf.json", json.dumps(module))
    binaries = programs.installed("terraform", "terraform", "terraform-provider-helm")
    program = binaries / "terraform"
    _prepare(arena, program, "init", "-no-color", f"-plugin-dir={binaries.parent / 'plugins'}")
    return [program, "apply", "-no-color", "-auto-approve", f"-parallelism={work.parallel}"]


def _floor(arena, work, revision):
    """The chart is rendered before the clock starts, once, for a namespace that stands for all."""
    blank, (release,) = "blank-namespace", work.releases
    values = write_file(arena.folder / "blank.yaml", work.values(blank, release, revision))
    template = ["template", release, f"./{release}", "--no-hooks", "-n", blank, "-f", values]
    rendered = yaml.safe_load_all(_prepare(arena, arena.helm, *template))
    objects = json.dumps([each for each in rendered if each])
    targets = [
        [cluster, namespace, json.loads(objects.replace(blank, namespace))]
        for cluster, namespace, _ in work.targets
    ]
    orders = {"servers": arena.servers, "parallel": work.parallel, "targets": targets}
    path = write_file(arena.folder / "floor.json", json.dumps(orders))
    return [sys.executable, "-m", "tests.benchmark.floor", path, arena.authority, arena.identity]


def _values(arena, work, target, revision):
    _, namespace, release = target
    name = f"values/{namespace}-{release}.yaml"
    delay = work.delay(namespace, release)
    write_file(arena.folder / name, work.values(namespace, release, revision, delay))
    return name


def _prepare(arena, *command):
    done = subprocess.run(command, cwd=arena.folder, env=arena.env, capture_output=True, text=True)
    if done.returncode:
        raise NotDoneError(f"{command[0].name} {command[1]} failed: {done.stderr}")
    return done.stdout


CONTENDERS = {
    FLEETDEPLOY: _fleetdeploy,
    UNSETTLED: _unsettled,
    LOOP: _loop,
    HELMFILE: _helmfile,
    TUNED_HELMFILE: _tuned_helmfile,
    TERRAFORM: _terraform,
    FLOOR: _floor,
}
