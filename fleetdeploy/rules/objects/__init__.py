"""Kubernetes objects as data: their YAML, fields, conditions and label selectors."""
