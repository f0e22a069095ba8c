"""Helm renders a changing target once, and again only if what the chart has read has changed."""

import re
import shlex
from collections import Counter

import pytest

from tests.support.cases import BROKEN, GATED, OBJECTS, config_map, ending, hook
from tests.support.charts import write_file
from tests.support.crds import crd
from tests.support.one_run import OneRun, OneRunPerHelm, once
from tests.support.workloads import job, workload

READER = """\
{{- if .Values.reads }}
{{- $found := lookup "v1" "ConfigMap" .Release.Namespace "source" }}
apiVersion: v1
kind: ConfigMap
metadata: {name: copy}
data:
  password: {{ dig "data" "password" "none" $found | quote }}
  random: {{ randAlphaNum 12 | quote }}
{{- end }}
"""
READS = {"values": {"reads": True, "objects": []}}


def script(path, text):
    write_file(path, f"#!/bin/sh\n{text}\n").chmod(0o755)
    return path


class CountingHelm:
    """Real Helm behind a script that notes the namespace of each start."""

    def __init__(self, helm, folder, cases):
        self._log, self._prefix = folder / "helm.log", cases.namespace("")
        note = f'echo "$1 $HELM_NAMESPACE" >> {shlex.quote(str(self._log))}'
        wrapper = script(folder / "counting-helm", f'{note}\nexec {shlex.quote(str(helm))} "$@"')
        self.env = {"FLEETDEPLOY_HELM": wrapper}

    def starts(self):
        """Count the starts since the last call, by case.

        Helm is also asked once for its version, and once whether each chart loads.
        """
        lines = self._log.read_text().splitlines() if self._log.exists() else []
        self._log.unlink(missing_ok=True)
        words = (line.split() for line in lines if not line.startswith(("version", "show")))
        return Counter(last.removeprefix(self._prefix) for *_, last in words)


class TestHowOftenHelmRuns(OneRunPerHelm):
    @once
    def starts(cases, lab, helm_major, tmp_path):
        helm, starts = CountingHelm(lab.helm(helm_major), tmp_path, cases), {}

        def count(name, *args, code=0):
            undoes = args[0] != "run"
            env = {"FLEETDEPLOY_HELM": "no-such-program"} if undoes else helm.env
            cases.run(*args, code=code, env=env)
            starts[name] = helm.starts()

        test = job("test", annotations={"helm.sh/hook": "test"})
        same = [config_map("app"), test]
        cases.write({"a": [config_map("app")], "b": [hook("pre-install")], "same": same})
        count("install", "run")
        cases.write({"a": [config_map("app", new="1")], "b": [BROKEN], "same": same})
        count("upgrade", "run", code=1)
        count("rollback", "rollback", "--yes")
        cases.write({"same": [*same, {"test": True}]})
        count("test", "run")
        assert cases.run("plan")["same"]["action"] == "none"
        count("uninstall", "uninstall", "--yes")
        return starts

    def test_once_for_each_target_that_changes(self, starts):
        assert starts["install"] == {"a": 1, "b": 1, "same": 1}
        assert starts["upgrade"] == {"a": 1, "b": 1}

    def test_never_for_a_test(self, starts):
        assert starts["test"] == {}

    def test_an_undo_works_without_helm(self, starts):
        assert {"rollback", "uninstall"} <= starts.keys()


def test_kinds_that_a_chart_never_names_are_seen_and_can_be_rendered(
    cases, write_chart, lab, helm_major
):
    computed = """\
        apiVersion: v1
        kind: {{ print ("config" | title) ("map" | title) }}
        metadata: {name: computed}
        data: {seen: "{{ .Capabilities.APIVersions.Has (print "batch/v1/" ("job" | title)) }}"}
    """
    write_chart({"computed.yaml": computed})
    cases.write({"a": []})
    cases.run("run", env={"FLEETDEPLOY_HELM": lab.helm(helm_major)})
    assert cases.get("a", "ConfigMap", "computed")["data"] == {"seen": "true"}


class TestALookupThatChangesBeforeALateWave(OneRun):
    @once
    def starts(cases, fleet, east, lab, write_chart, tmp_path, eventually):
        write_chart(OBJECTS | {"reader.yaml": READER})
        late = ("rotated", "created", "deleted", "same")
        for case in late:
            east.create_namespace(cases.namespace(case))
            if case != "created":
                east.apply(config_map("source", password="old"), cases.namespace(case))
        canary = [workload(fate=GATED), {"labels": {"stage": "canary"}}]
        waves = [{"name": "canary", "selector": "stage=canary"}]
        cases.write({"canary": canary} | {case: [READS] for case in late}, waves=waves)
        helm = CountingHelm(lab.helm(4), tmp_path, cases)
        process = fleet.start("run", env=helm.env)
        eventually(lambda: cases.get("canary", "Deployment", "web"))
        for case in ("rotated", "created"):
            east.apply(config_map("source", password="new"), cases.namespace(case))
        east.delete("ConfigMap", "source", cases.namespace("deleted"))
        cases.open_gate("canary")
        process.finish().expect(0)
        return helm.starts()

    @pytest.mark.parametrize(
        ("case", "password", "renders"),
        [("rotated", "new", 2), ("created", "new", 2), ("deleted", "none", 2), ("same", "old", 1)],
    )
    def test_the_target_gets_what_is_there_then(self, starts, cases, case, password, renders):
        assert cases.get(case, "ConfigMap", "copy")["data"]["password"] == password
        assert starts[case] == renders


class TestASavedPlan(OneRun):
    @once
    def targets(cases, fleet, east, write_chart, tmp_path, unique):
        group = f"{unique}.example.com"
        optional = f"""\
            {{{{- if and .Values.asks (.Capabilities.APIVersions.Has "{group}/v1") }}}}
            {{apiVersion: v1, kind: ConfigMap, metadata: {{name: unreviewed}}}}
            {{{{- end }}}}
        """
        write_chart(OBJECTS | {"reader.yaml": READER, "optional.yaml": optional})
        script(tmp_path / "edit", "sed s/MODE/first/")
        edited = [config_map("app", mode="MODE")]
        asks = {"values": {"asks": True}}
        cases.write({"lookup": [READS], "kinds": [asks], "program": edited, "random": [READS]})
        fleet.write(fleet.inventory.read_text() + "helm: {postRenderer: ./edit}\n")
        fleet.run("plan", "--out", "plan.json").expect(0)

        east.create_namespace(cases.namespace("lookup"))
        east.apply(config_map("source", password="new"), cases.namespace("lookup"))
        east.apply(crd(group))
        script(tmp_path / "edit", "sed s/MODE/second/")
        return cases.run("run", "--plan", "plan.json", code=3)

    @pytest.mark.parametrize("case", ["lookup", "kinds", "program"])
    def test_another_render_makes_it_stale(self, targets, cases, case):
        assert (ending(targets[case]), cases.statuses(case)) == ("blocked PlanStale", [])

    def test_a_random_value_does_not(self, targets):
        assert ending(targets["random"]) == "skipped NotStarted"


class TestPostRenderers(OneRunPerHelm):
    @once
    def run_with(fleet, write_chart, unique):
        chart = write_chart({"app.yaml": config_map("{{ .Release.Name }}", mode="MODE")})

        def run(command, programs, code=0):
            releases = {
                name: {"chart": chart, "helm": {"postRenderer": program}}
                for name, program in programs.items()
            }
            clusters = [{"name": "east", "namespaces": [unique]}]
            fleet.write({"name": unique, "releases": releases, "clusters": clusters})
            targets = fleet.json(command).expect(code).targets
            return {name.partition(":")[2]: target for name, target in targets.items()}

        return run

    @once
    def second_run(run_with, tmp_path):
        def deploy(mode):
            write_file(tmp_path / "edit.sed", f"s/MODE/{mode}/")
            programs = {
                "argument": ["sed", f"s/MODE/{mode}/"],
                "file": ["sed", "-f", "edit.sed"],
                "same": ["sed", "s/MODE/first/"],
            }
            return run_with("run", programs)

        deploy("first")
        return deploy("second")

    @pytest.mark.parametrize("case", ["argument", "file"])
    def test_other_output_is_an_upgrade(self, second_run, east, unique, case):
        assert ending(second_run[case]) == "deployed"
        assert east.get("ConfigMap", case, unique)["data"] == {"mode": "second"}

    def test_the_same_output_is_none(self, second_run):
        assert ending(second_run["same"]) == "unchanged"

    @once
    def broken(run_with):
        programs = {
            "failing": ["sh", "-c", "echo no such overlay >&2; exit 7"],
            "endless": ["yes"],
            "silent": ["echo", "# No objects."],
            "absent": ["./absent"],
            "garbled": ["echo", "a: [b"],
            "prose": ["echo", "Done."],
        }
        return run_with("plan", programs, code=3)

    @pytest.mark.parametrize(
        ("case", "words"),
        [
            ("failing", "no such overlay"),
            ("endless", "64"),
            ("silent", "printed nothing"),
            ("absent", "cannot be started"),
            ("garbled", "YAML"),
            ("prose", "object"),
        ],
    )
    def test_one_that_fails_is_named_with_the_cause(self, broken, case, words):
        assert ending(broken[case]) == "blocked RenderFailed"
        assert re.search(f"post-renderer .*{words}", broken[case]["message"])


def test_a_label_that_is_a_number_is_blocked_with_the_advice_to_quote_it(cases):
    numbered = config_map("app")
    numbered["metadata"]["labels"] = {"tier": 1}
    assert "Put quotes" in cases.deploy({"a": [numbered]}, code=3)["a"]["hint"]
