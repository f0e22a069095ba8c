"""The local history of runs. Nothing that a rollout decides depends on it."""
