"""The `export` feature: packs an inventory into a Kubernetes Job or CronJob."""
