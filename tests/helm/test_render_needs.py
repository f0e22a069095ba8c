from pathlib import Path

import pytest

from fleetdeploy.helm import render_needs
from fleetdeploy.model.discovery import Discovery
from fleetdeploy.model.fleet import Chart, ValuesLayer
from fleetdeploy.model.objects import CONFIG_MAPS, PODS, SECRETS

VERSION = ".Capabilities.KubeVersion.Version"


def chart(text, file="templates/a.yaml"):
    return Chart("app", "1.0.0", Path("app.tgz"), text, {file: text.encode()})


@pytest.mark.parametrize(
    ("text", "reads"),
    [
        ("{{ .Release.Name }} {{ .Values.lookupTable }}", False),
        ("A README on lookup", False),
        (f'{{{{ if semverCompare ">=1.19" {VERSION} }}}}', False),
        ('{{ lookup "v1" "Secret" "a" "b" }}', True),
        ("{{ toJson .Capabilities }}", True),
    ],
)
def test_templates_and_values_show_whether_a_render_reads_the_cluster(text, reads):
    assert render_needs.reads_the_cluster(chart(text), []) is reads
    assert (
        render_needs.reads_the_cluster(chart(""), [ValuesLayer("values", text.encode())]) is reads
    )


def test_a_kind_is_named_by_a_whole_word_in_the_chart_or_its_values():
    served = Discovery([CONFIG_MAPS, PODS, SECRETS])
    values = [ValuesLayer("values", b'{"kind":"Secret","name":"PodMonitor"}')]
    named = render_needs.kinds_named(served, chart("kind: ConfigMap"), values)
    assert named == {"ConfigMap", "Secret"}
