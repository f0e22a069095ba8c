from pathlib import Path

import pytest

from fleetdeploy.model.fleet import Chart, Target, ValuesLayer
from fleetdeploy.objects import helm_yaml
from fleetdeploy.objects.fields import dotted
from fleetdeploy.ownership import fixes
from tests.support.objects import binding, config, identified
from tests.support.workloads import thing

FILES = {
    "values.yaml": b"{debug: false, rbac: {create: true}, reader: {enabled: true}, size: 1}",
    "templates/reader.yaml": b"{{ if and .Values.rbac.create .Values.reader.enabled }}",
    "charts/db/values.yaml": b"{audit: true}",
    "charts/db/templates/role.yaml": b"{{ if .Values.audit }}",
}
CHART = Chart("app", "1", Path(), "switches", FILES)


@pytest.mark.parametrize(
    ("template", "named"),
    [
        ("app/templates/reader.yaml", ["rbac.create", "reader.enabled"]),
        ("app/charts/db/templates/role.yaml", ["db.enabled", "db.audit"]),
    ],
)
def test_the_switches_that_the_template_names_come_first(template, named):
    first, others = fixes.switches(CHART, {}, template)
    assert [dotted(path) for path, _ in first] == named
    assert others[-1] == (("debug",), True)


def test_the_switches_of_a_subchart_are_under_its_alias():
    files = FILES | {"Chart.yaml": b"dependencies: [{name: db, alias: store}]"}
    chart = Chart("app", "1", Path(), "aliased", files)
    first, others = fixes.switches(chart, {}, "app/charts/store/templates/role.yaml")
    assert [dotted(path) for path, _ in first] == ["store.enabled", "store.audit"]
    assert all(path[0] != "db" for path, _ in others)


@pytest.mark.parametrize(
    ("target", "release"),
    [
        (Target("east", "blue", "web"), "web-blue"),
        (Target("east", "blue", "mine", own_release=True), "mine"),
        (Target("east", "x" * 50, "web"), None),
    ],
)
def test_a_new_release_name_reaches_targets_that_have_none_of_their_own(target, release):
    [candidate] = fixes.renamings("web", CHART)
    changed = candidate.applied_to(target)
    assert (changed and changed.release) == release


def test_a_fix_beats_the_top_level_but_not_a_targets_own_values():
    layers = (ValuesLayer("top", b"{a: true, b: true}"), ValuesLayer("own", b"{b: true, c: 1}"))
    target = Target("east", "blue", values=layers, top_level_values=1)
    fixed = fixes.switching([(("a",), False), (("b",), False)]).applied_to(target)
    merged = helm_yaml.merged_values(layer.content for layer in fixed.values)
    assert merged == {"a": False, "b": True, "c": 1}
    assert [path for path, _ in fixes.own_settings(target)] == [("b",)]


def test_an_account_is_stranded_when_it_stays_and_its_binding_goes():
    bodies = (config(), thing("v1", "ServiceAccount", "reader"), binding("blue"))
    before = [identified(body) for body in bodies]
    assert fixes.harm(before, before[:2]).stranded == ("ServiceAccount/reader",)
    assert fixes.harm(before, before[:1]).stranded == ()
