"""Who may have an object and who may delete it: conflicts, sharing and pruning."""
