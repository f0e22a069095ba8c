"""An entry of `health.rules`, with the keys of Flux's `healthCheckExprs`."""

import re
from typing import Annotated

from pydantic import Field

from fleetdeploy.inventory.parse.report import Mistake, quoted
from fleetdeploy.inventory.schema.fields import TEXT_SCHEMA, Text, read_by, text
from fleetdeploy.inventory.schema.sections import Section
from fleetdeploy.model.health_rule import HealthRule
from fleetdeploy.model.objects import SECRETS
from fleetdeploy.rules.health.custom import cel
from fleetdeploy.rules.objects.yaml_nodes import Node, Scalar


def _api_version(node: Node) -> str:
    if not re.fullmatch(r"v\d\w*|[a-z0-9.-]+/[a-z0-9-]+", value := text(node)):
        hint = "Give the group and the version, as the object does: example.org/v1."
        raise Mistake(f"{quoted(value)} is not an API version", hint)
    return value


def _expression(node: Node) -> str:
    if isinstance(node, Scalar) and node.tag and node.tag.startswith("!"):
        raise Mistake("YAML takes a leading `!` for a tag", "Put the expression in quotes.")
    try:
        cel.check(source := text(node))
    except cel.CelError as error:
        hint = "Write CEL that is true or false, such as status.phase == 'Ready'."
        raise Mistake(f"not a valid expression: {error}", hint) from None
    return source


Cel = Annotated[str, read_by(_expression, TEXT_SCHEMA)]


class HealthRuleSpec(Section):
    api_version: Annotated[str, read_by(_api_version, TEXT_SCHEMA)] = Field(
        description="The kind's group and version. The rule serves every version."
    )
    kind: Text = Field(description="The kind that it judges.")
    current: Cel = Field(description="CEL that is true when the object is ready.")
    failed: Cel | None = Field(None, description="CEL that is true when it has failed for good.")
    in_progress: Cel | None = Field(None, description="CEL that is true while it is changing.")

    @property
    def rule(self) -> HealthRule:
        group = self.api_version.rpartition("/")[0]
        return HealthRule(group, self.kind, self.current, self.failed, self.in_progress)

    def check(self) -> None:
        if self.rule.group_kind == SECRETS.group_kind:
            raise Mistake(
                "a rule cannot judge a Secret, as its content is never read",
                "Give the rule to the object that makes the Secret.",
            )
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9-]*", self.kind):
            raise Mistake(f"{quoted(self.kind)} is not a kind", "Name one kind, with no glob.")
