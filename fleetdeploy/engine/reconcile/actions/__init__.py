"""The Helm commands that change a release, each with the steps that go before and after it."""
