"""Joins the rules to Helm and the clusters. It reads and writes, and leaves deciding to `rules`.

`operation` starts one of the `commands`. That opens a fleet (`setup`), makes a `plan`, and starts
a `rollout`, which has `reconcile` work on each target.
"""
