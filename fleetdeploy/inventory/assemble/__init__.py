"""Applies the layers, and makes the model's clusters, charts and targets."""
