"""Joins the rules to Helm and the clusters. It reads and writes, and leaves deciding to `rules`.

`operation` is one command: `setup`, then `plan`, then a `rollout` that has `reconcile` work on
each target.
"""
