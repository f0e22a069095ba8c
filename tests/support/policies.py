"""An admission policy that denies the creation of one kind."""

from tests.support.api import ApiError
from tests.support.waiting import eventually
from tests.support.workloads import thing

_API = "admissionregistration.k8s.io/v1"


def deny_creating(cluster, name, rule, sample, namespace, message="denied", only_there=False):
    """Return once the cluster refuses `sample` in a namespace, which is created for that."""
    match = {"resourceRules": [{"apiVersions": ["v1"], "operations": ["CREATE"], **rule}]}
    if only_there:
        match["namespaceSelector"] = {"matchLabels": {"kubernetes.io/metadata.name": namespace}}
    policy = {
        "matchConstraints": match,
        "validations": [{"expression": "false", "message": message}],
    }
    binding = {"policyName": name, "validationActions": ["Deny"]}
    cluster.apply(thing(_API, "ValidatingAdmissionPolicy", name, spec=policy))
    cluster.apply(thing(_API, "ValidatingAdmissionPolicyBinding", name, spec=binding))
    cluster.create_namespace(namespace)

    def is_denied():
        path = f"{cluster.path(sample['kind'], None, namespace)}?dryRun=All"
        try:
            cluster.request("POST", path, sample)
        except ApiError:
            return True

    eventually(is_denied)
