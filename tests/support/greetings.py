"""A chart whose ConfigMap shows the value `greeting`, and ways to see what became of it."""

from tests.support.charts import DEPLOYMENT

SETTINGS = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {greeting: {{ .Values.greeting | quote }}}
"""
RANDOM = """\
apiVersion: v1
kind: Secret
metadata: {name: made-up}
stringData: {password: {{ randAlphaNum 16 }}}
"""
TEMPLATES = {"web.yaml": DEPLOYMENT, "settings.yaml": SETTINGS}


def on_east(chart, *namespaces, **more):
    return {"chart": chart, "clusters": [{"name": "east", "namespaces": namespaces}], **more}


def greeting(cluster, namespace):
    return cluster.get("ConfigMap", "settings", namespace)["data"]["greeting"]


def revisions(cluster, release, namespace):
    return [each["revision"] for each in cluster.history(release, namespace)]
