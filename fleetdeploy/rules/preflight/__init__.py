"""What would make Helm fail, judged before any write from what was read of a cluster."""
