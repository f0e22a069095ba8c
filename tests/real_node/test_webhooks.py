"""Releases whose objects pass through an admission webhook that is slow to start."""

from tests.support.cases import config_map, ending
from tests.support.one_run import OneRunPerHelm, once
from tests.support.real_node.pods import shell
from tests.support.real_node.webhooks import guarded, webhook_objects
from tests.support.real_node.widgets import widget
from tests.support.workloads import job, thing

SLOW = 8


class TestSlowWebhooks(OneRunPerHelm):
    @once
    def targets(cases, node, operator):
        def webhook(case, starts_after=SLOW):
            return webhook_objects(cases.namespace(case), starts_after)

        for case, delay in {"others": SLOW, "dead": 3600}.items():
            node.create_namespace(cases.namespace(case))
            for each in webhook(case, delay):
                node.apply(each, cases.namespace(case))
        hook = thing("v1", "ConfigMap", "late", {"helm.sh/hook": "post-install"})
        # The server learns of a new webhook a moment after it is stored.
        pause = job(
            annotations={**hook["metadata"]["annotations"], "helm.sh/hook-weight": "-1"},
            **shell("true"),
        )
        wanted = {
            "own": [*webhook("own"), guarded(widget())],
            "hook": [*webhook("hook"), pause, guarded(hook)],
            "others": [guarded(config_map("settings"))],
            "denied": [*webhook("denied"), pause, guarded(hook, deny="against-policy")],
            "dead": [guarded(config_map("settings")), {"rollout": {"timeout": "30s"}}],
        }
        return cases.deploy(wanted, code=1)

    def test_an_object_waits_for_the_charts_own_webhook(self, targets):
        assert ending(targets["own"]) == "deployed", targets["own"]

    def test_a_post_install_hook_waits_for_it_too(self, targets, cases):
        assert ending(targets["hook"]) == "deployed", targets["hook"]
        assert cases.get("hook", "ConfigMap", "late")

    def test_an_object_waits_for_a_webhook_of_the_cluster(self, targets, cases):
        assert ending(targets["others"]) == "deployed", targets["others"]
        assert cases.get("others", "ConfigMap", "settings")

    def test_a_denial_fails_the_target(self, targets):
        assert "against-policy" in targets["denied"]["message"], targets["denied"]

    def test_a_webhook_that_never_answers_is_named(self, targets):
        assert ending(targets["dead"]) == "rolled-back NotReady", targets["dead"]
        assert "webhook guard.example.com does not answer" in targets["dead"]["message"]
