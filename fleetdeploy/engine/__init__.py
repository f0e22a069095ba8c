"""Surveys clusters, plans, and drives targets. It joins the rules to the outside world."""
