"""A small real operator. Each Widget's spec says how the operator answers a change to it.

    widget()                           Ready=True at once
    widget(answerAfter=3)              three seconds later; until then the old status stands
    widget(ready=False, message="no")  Ready=False
    widget(silent=True)                no answer
    widget(observedGeneration=True)    the status names the generation, which by default it does not

Any other field, such as `size=2`, only makes a new generation. As with real operators, an answer
that equals the last one changes nothing in the object.
"""

from pathlib import Path

from tests.support.real_node.pods import python
from tests.support.workloads import thing, workload

GROUP = "operator.example.com"
_RBAC = "rbac.authorization.k8s.io"
_PROGRAM = Path(__file__).parent / "in_pods/widget_operator.py"


def widget(name="main", group=GROUP, **spec):
    return thing(f"{group}/v1", "Widget", name, spec=spec)


def definition(group=GROUP):
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": schema},
        "subresources": {"status": {}},
    }
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [version],
    }
    name = f"widgets.{group}"
    return thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=spec)


def operator_objects(namespace, group=GROUP):
    """All but the CRD, for a chart or for `apply`. It serves every namespace."""
    rule = {"apiGroups": [group], "resources": ["widgets", "widgets/status"], "verbs": ["*"]}
    role = {"apiGroup": _RBAC, "kind": "ClusterRole", "name": group}
    account = {"kind": "ServiceAccount", "name": "operator", "namespace": namespace}
    watching = {"exec": {"command": ["cat", "/tmp/watching"]}, "timeoutSeconds": 10}
    probe = {"startupProbe": {**watching, "periodSeconds": 1, "failureThreshold": 300}}
    pod = python(_PROGRAM, group, container=probe, serviceAccountName="operator")
    return [
        thing("v1", "ServiceAccount", "operator"),
        thing(f"{_RBAC}/v1", "ClusterRole", group, rules=[rule]),
        thing(f"{_RBAC}/v1", "ClusterRoleBinding", group, roleRef=role, subjects=[account]),
        workload(name="operator", **pod),
    ]
