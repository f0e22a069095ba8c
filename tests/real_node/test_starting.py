"""Applications that take a while to start: `run` waits for them, and then they answer."""

from tests.support.cases import ending
from tests.support.one_run import OneRun, once
from tests.support.real_node.images import IDLE
from tests.support.real_node.pods import HTTP_PROBE, SERVE, init_container, service, shell
from tests.support.real_node.registry import Refused
from tests.support.workloads import job, workload

SCRATCH = {"volumes": [{"name": "scratch", "emptyDir": {}}]}
MOUNT = {"volumeMounts": [{"name": "scratch", "mountPath": "/tmp"}]}
SERVE_SCRATCH = f"httpd -p 8080 -h /tmp; {IDLE}"

# The database has its schema once someone has called /cgi-bin/migrate.
DATABASE = f"""
mkdir /tmp/cgi-bin
printf '#!/bin/sh\\necho 7 > /tmp/schema; echo\\n' > /tmp/cgi-bin/migrate
chmod +x /tmp/cgi-bin/migrate
{SERVE}
"""


def until_it_answers(url):
    return f"until timeout 5 wget -O /tmp/index.html {url}; do sleep 1; done"


def served(script, container=None, name="web", kind="Deployment", **pod):
    pod = shell(
        script, container={**MOUNT, **(container or {})}, probe=HTTP_PROBE, **SCRATCH, **pod
    )
    return [workload(kind, name, **pod), service(name)]


def migrated():
    schema = init_container(until_it_answers("http://database/schema"), **MOUNT)
    migration = shell(until_it_answers("http://database/cgi-bin/migrate"))
    return [
        *served(DATABASE, name="database"),
        *served(SERVE_SCRATCH, initContainers=[schema]),
        job(annotations={"helm.sh/hook": "post-install"}, **migration),
    ]


class TestSlowStarts(OneRun):
    @once
    def targets(cases, node):
        startup = {"startupProbe": {**HTTP_PROBE, "failureThreshold": 300}}
        prepare = init_container("sleep 3; echo prepared > /tmp/index.html", **MOUNT)
        sidecar = init_container(f"sleep 3; {SERVE}", restartPolicy="Always", **startup)
        crash_once = f"[ -e /tmp/tried ] || {{ touch /tmp/tried; exit 1; }}; {SERVE}"
        wanted = {
            "probe": served(f"sleep 5; {SERVE}"),
            "startup": served(f"sleep 5; {SERVE}", startup, kind="DaemonSet"),
            "init": served(SERVE_SCRATCH, initContainers=[prepare]),
            "sidecar": served(IDLE, initContainers=[sidecar]),
            "crash": served(crash_once),
            "pull": served(SERVE, image=node.registry.image(pulls=[Refused(503)])),
            "migration": migrated(),
        }
        return cases.deploy(wanted)

    @once
    def pods(targets, cases, node):
        """As they were when the command ended."""
        return {case: node.list("Pod", cases.namespace(case), "app=web")[0] for case in targets}

    def test_every_pod_is_ready_when_the_command_ends(self, targets, pods):
        assert {ending(target) for target in targets.values()} == {"deployed"}
        ready = {case: pod["status"]["containerStatuses"][0]["ready"] for case, pod in pods.items()}
        assert ready == dict.fromkeys(targets, True)

    def test_an_init_container_has_done_its_work(self, pods, cases, node):
        assert node.fetch("web", cases.namespace("init")) == "prepared\n"

    def test_a_sidecar_answers(self, pods, cases, node):
        assert node.fetch("web", cases.namespace("sidecar")) == "1\n"

    def test_one_crash_is_forgiven(self, pods):
        assert pods["crash"]["status"]["containerStatuses"][0]["restartCount"] == 1

    def test_one_failed_pull_is_forgiven(self, pods, cases, node):
        events = node.events(cases.namespace("pull"))
        assert any("503 Service Unavailable" in event["message"] for event in events)

    def test_pods_get_the_schema_from_a_post_install_migration(self, pods, cases, node):
        assert node.fetch("web", cases.namespace("migration")) == "7\n"
