"""Alerts: tell a person, once, about each problem that the chain could not fix."""
