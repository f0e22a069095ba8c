"""Which target starts when: limits, waves, soaks, failure budgets and shards."""
