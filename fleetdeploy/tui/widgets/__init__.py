"""Parts of a screen. Each draws only its visible lines, however large the fleet."""
