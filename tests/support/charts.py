"""Small charts, written by the tests that need them.

    chart = write_chart({"web.yaml": DEPLOYMENT}, values={"image": "web:1"})
    chart = write_chart({...}, name="db", version="2.0.0", files={"crds/widget.yaml": CRD})

The result is the chart's folder, `tmp_path/charts/NAME-VERSION`; writing the same name and version
again replaces it. Templates, `values` and `files` are text (its indentation is removed) or dicts;
`files` may be bytes too. `chart={"dependencies": [...]}` adds to Chart.yaml.

`DEPLOYMENT` is a one-pod Deployment named after the release, steered by the values `image`,
`replicas` and `podAnnotations`, all optional. docs/lab.md lists what images and annotations do.
"""

import shutil
from functools import partial
from textwrap import dedent

import pytest
import yaml

DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas | default 1 }}
  selector:
    matchLabels: {app: {{ .Release.Name | quote }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name | quote }}}
      annotations: {{ .Values.podAnnotations | default dict | toJson }}
    spec:
      containers:
        - name: app
          image: {{ .Values.image | default "app:1" | quote }}
          readinessProbe: {exec: {command: ["true"]}, periodSeconds: 1}
"""


def write_file(path, content):
    """Write bytes as they are, text without its indentation, and anything else as YAML."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        content = dedent(content).encode()
    elif not isinstance(content, bytes):
        content = yaml.safe_dump(content, sort_keys=False, allow_unicode=True).encode()
    path.write_bytes(content)
    return path


def write_chart_in(
    root, templates, values=None, name="app", version="1.0.0", files=None, chart=None
):
    folder = root / "charts" / f"{name}-{version}"
    shutil.rmtree(folder, ignore_errors=True)
    contents = {
        "Chart.yaml": {"apiVersion": "v2", "name": name, "version": version, **(chart or {})},
        "values.yaml": values or {},
        **{f"templates/{file}": text for file, text in templates.items()},
        **(files or {}),
    }
    for file, content in contents.items():
        write_file(folder / file, content)
    return folder


@pytest.fixture
def write_chart(tmp_path):
    return partial(write_chart_in, tmp_path)
