"""Real Kubernetes control planes on loopback, with a simulated node."""
