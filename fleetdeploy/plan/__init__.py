"""Works out what a command would do to each target, before anything is written.

Start at `fleet_plan`. `observe` reads the clusters, `decisions` chooses an action, and `preflight`
finds what would make that action fail.
"""
