"""What the releases of a stack mean for each other's plans, and the order that follows."""
