"""Where a cluster is, and who we are there: kubeconfigs, credentials and login plugins."""
