"""A cluster with a real kubelet. tests/real_node/conftest.py shows how to use it."""
