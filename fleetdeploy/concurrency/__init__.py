"""General tools for tasks and signals. Nothing here knows Helm or Kubernetes."""
