"""How the status of a custom resource is read. When a reading counts is decided elsewhere."""
