"""Templates and inventories for tests in which several namespaces meet on one cluster.

    fleet.write(tenants(chart, unique, "a", {"name": "b", "values": {...}}, shared=[...]))

The namespaces `unique-a`, `unique-b`, ... are on east. The release has the chart's name, which in
tests/e2e is `unique`.
"""

CONFIG = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {note: {{ .Values.note | default "none" | quote }}}
"""

ROLE = """\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Values.fullnameOverride | default .Release.Name }}-reader
  labels: {app.kubernetes.io/instance: {{ .Release.Name }}}
rules:
  - {apiGroups: [""], resources: [{{ .Values.reads | default "pods" }}], verbs: [get]}
"""

BINDING = """\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ .Values.fullnameOverride | default .Release.Name }}-reader}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ .Values.role | default (print (.Values.fullnameOverride | default .Release.Name) "-reader") }}
subjects:
  - {kind: ServiceAccount, name: reader, namespace: {{ .Release.Namespace }}}
"""  # noqa: E501

ACCOUNT = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: reader}}\n"

VOLUME = """\
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: {{ .Values.fullnameOverride | default .Release.Name }}-data}
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: standard
  resources: {requests: {storage: 1Mi}}
"""


def when(condition, template):
    return f"{{{{- if {condition} }}}}\n{template}{{{{- end }}}}\n"


def tenants(chart, unique, *namespaces, **top):
    entries = [each if isinstance(each, dict) else {"name": each} for each in namespaces]
    named = [{**entry, "name": f"{unique}-{entry['name']}"} for entry in entries]
    return {"chart": chart, "clusters": [{"name": "east", "namespaces": named}], **top}


def by_tenant(result, field="state"):
    """One field of each target, by the last word of its namespace."""
    return {t["namespace"].rpartition("-")[2]: t[field] for t in result.json["targets"]}


def give_away(cluster, kind, name, namespace=None):
    """As if the release `other/thief` had adopted the object."""
    marks = {"meta.helm.sh/release-name": "thief", "meta.helm.sh/release-namespace": "other"}
    cluster.patch(kind, name, namespace, {"metadata": {"annotations": marks}})


def uid(found):
    return found["metadata"]["uid"]
