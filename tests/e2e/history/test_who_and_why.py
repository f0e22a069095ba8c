"""Who changed a target, from which commit and why, in every place that says so."""

import json
import socket
from xml.etree import ElementTree

import pytest

from tests.support.cases import GATED, config_map
from tests.support.notifications import receiving
from tests.support.one_run import OneRun, once
from tests.support.waiting import eventually
from tests.support.workloads import workload

PASSWORD = "open-sesame-42"
MESSAGE = f"Use {PASSWORD}\n\n\x1b[2J<!channel> [x](//example.org) @all | ]]>"
STORED = "Use *** \\x1b[2J<!channel> [x](//example.org) @all | ]]>"
JOB = "https://ci.example.org/jobs/7"
CI = {"GITLAB_USER_LOGIN": "release-bot", "CI_JOB_URL": JOB, "CI_COMMIT_SHA": "0123456789abcdef"}
AUTHOR = {
    "actor": "release-bot",
    "message": STORED,
    "commit": "0123456789abcdef",
    "dirty": False,
    "url": JOB,
}
SIGNED = f"by release-bot at 01234567: {STORED}"


def history(fleet, *args, **options):
    """Run `history --inventory` as on a machine that has no journal."""
    options["env"] = {"FLEETDEPLOY_STATE_DIR": fleet.folder / "none", **options.get("env", {})}
    return fleet.run("history", *args, "--inventory", **options)


class TestAChangeWithAMessage(OneRun):
    @once
    def story(fleet, cases, unique):
        def write(setting, url):
            objects = [config_map("app", setting=setting, password="${{ secrets.password }}")]
            namespaces = [cases.namespace("a"), cases.namespace("b")]
            inventory = {
                "chart": cases.chart,
                "secrets": {"password": {"env": "PASSWORD"}},
                "values": {"objects": objects},
                "clusters": [{"name": "east", "namespaces": namespaces}],
                "notify": [{"url": url, "when": ["succeeded"]}],
            }
            fleet.write(inventory)

        def run(name, *args, **env):
            env |= {"PASSWORD": PASSWORD, "FLEETDEPLOY_RUN_ID": name}
            return fleet.run(*args, "--yes", env=env).expect(0)

        with receiving("hook", 200) as (url, bodies):
            write("one", url)
            run("first", "run", FLEETDEPLOY_ACTOR="on-call")
            write("two", url)
            events = run("second", "run", "-m", MESSAGE, "-o", "jsonl", "--junit", "r.xml", **CI)
            run("back", "rollback", "-t", "*-b", "-m", "Too slow", FLEETDEPLOY_ACTOR="on-call")
        return events, bodies

    def test_the_events_and_the_record_have_it_masked(self, story, fleet, east, unique):
        events, _ = story
        authors = {e["event"]: e.get("author") for e in map(json.loads, events.stdout.splitlines())}
        assert authors["RunStarted"] == AUTHOR | {"message": None}
        assert authors["Planned"] == AUTHOR
        records = east.list("ConfigMap", selector=f"fleetdeploy.io/inventory={unique}")
        assert "release-bot" in json.dumps(records)
        assert PASSWORD not in events.output + json.dumps(records)
        assert ElementTree.parse(fleet.folder / "r.xml").find(".//testcase") is not None

    def test_the_webhook_has_it_and_mentions_nobody(self, story):
        body = story[1][1]
        assert AUTHOR.items() <= body.items()
        assert "by release-bot at 01234567: Use *** \\x1b[2J&lt;!channel&gt;" in body["text"]

    def test_helm_history_has_it(self, story, cases, east, unique):
        assert [found["description"] for found in east.history(unique, cases.namespace("b"))] == [
            "Install complete (by on-call)",
            f"Upgrade complete ({SIGNED})",
            "Rollback to 1 (by on-call: Too slow)",
        ]

    def test_status_has_it_as_text_in_every_form(self, story, fleet, cases):
        assert AUTHOR.items() <= cases.run("status", "--no-secrets")["a"]["lastRun"].items()
        plain = fleet.run("status", "--no-secrets").expect(0).stdout
        assert f"{SIGNED} ({JOB})" in " ".join(plain.split())
        page = fleet.run("status", "--no-secrets", "-o", "markdown").expect(0).stdout
        prose = "".join(page.split("`")[::2])
        assert "release-bot" in page
        assert not [text for text in ("<!channel>", "](//", "@all", "\x1b") if text in prose]

    def test_history_reads_the_clusters_without_secrets(self, story, fleet, cases):
        a, b = (f"east/{cases.namespace(case)}" for case in "ab")
        changes = history(fleet, "-o", "json").expect(0).json["changes"]
        assert [(c["run"], c["id"], c["revision"], c["result"]) for c in changes] == [
            ("back", b, 3, None),
            ("second", a, 2, None),
            ("second", b, 2, "undone"),
            ("first", a, 1, None),
            ("first", b, 1, None),
        ]
        assert AUTHOR.items() <= changes[1].items()

        text = history(fleet, "-t", "*-a", "-n", "1").expect(0).stdout
        assert text.splitlines()[1:] == [
            f"  {SIGNED} ({JOB})",
            f"  {a}: upgrade from revision 1 -> {changes[1]['chart']}",
        ]

    @pytest.mark.parametrize("args", [["-t", "nothing"], ["--diff"]])
    def test_history_refuses_what_it_cannot_answer(self, story, fleet, args):
        assert history(fleet, *args, "-o", "json").expect(2).json["changes"] == []

    def test_history_fails_where_records_are_hidden(self, story, fleet, cases, limited_user):
        kubeconfig = limited_user([cases.namespace("a")])
        result = history(fleet, "-t", "*-a", env={"KUBECONFIG": kubeconfig}).expect(1)
        assert "is missing" in result.stderr
        assert result.stdout == ""


@pytest.mark.parametrize("command", ["rollback", "uninstall"])
def test_an_undo_that_reads_no_secret_still_masks_one_in_its_message(
    fleet, cases, lab, east, command
):
    namespace = cases.namespace("a")
    with receiving("hook", 200) as (url, bodies):
        fleet.write(
            {
                "chart": cases.chart,
                "secrets": {"password": {"env": "PASSWORD"}},
                "values": {"objects": [config_map("app", pin="${{ secrets.password }}")]},
                "clusters": [{"name": "east", "namespaces": [namespace]}],
                "notify": [{"url": url, "when": ["succeeded"]}],
            }
        )
        fleet.run("run", env={"PASSWORD": PASSWORD}).expect(0)
        leases = f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"
        since = east.request("GET", leases)["metadata"]["resourceVersion"]
        flags = ["--yes", "-m", f"Leaked {PASSWORD}", "-o", "jsonl", "--log-level", "debug"]
        undo = fleet.run(command, *flags).expect(0)

    watch = f"{leases}?watch=true&timeoutSeconds=1&resourceVersion={since}"
    run = json.loads(undo.stdout.splitlines()[0])["run"]
    places = {
        "events and logs": undo.output,
        "webhook": json.dumps(bodies[-1]),
        "journal": fleet.run("history", run, "-o", "jsonl", inventory="").stdout,
        "record": history(fleet).stdout,
        "lock": lab.request("east", "GET", watch)[1].decode(),
    }
    for place, text in places.items():
        assert "Leaked ***" in text, place
        assert PASSWORD not in text, place


def test_history_gives_what_it_can_while_a_cluster_is_out_of_reach(fleet, cases, unique):
    clusters = [{"name": "east", "namespaces": [unique]}]
    fleet.write({"chart": cases.chart, "values": {"objects": [workload()]}, "clusters": clusters})
    fleet.run("run").expect(0)
    fleet.run("uninstall", "--yes", "-m", "The tenant has left").expect(0)

    with socket.socket() as down:
        down.bind(("127.0.0.1", 0))
        server = f"https://127.0.0.1:{down.getsockname()[1]}"
        clusters.append(
            {"name": "down", "server": server, "token": "unused-1", "namespaces": ["a"]}
        )
        fleet.write({"chart": cases.chart, "clusters": clusters})
        found = history(fleet, "-o", "json").expect(1).json

    assert [(change["what"], change["message"]) for change in found["changes"]] == [
        ("uninstall", "The tenant has left"),
        ("install", None),
    ]
    assert "the history of down/a is missing" in found["errors"][0]["message"]


def test_a_run_that_waits_for_a_lock_says_whose_it_is(fleet, cases):
    cases.write({"a": [workload(fate=GATED)]})
    first = fleet.start("run", "--message", "Open the shop", env=CI)
    eventually(lambda: cases.get("a", "Deployment", "web"))
    second = fleet.start("run")
    eventually(lambda: "locked by" in second.output())
    cases.open_gate("a")

    first.finish().expect(0)
    said = " ".join(second.finish().expect(0).output.split())
    assert f"(by release-bot at 01234567: Open the shop; {JOB}; " in said
