"""Checks that nobody has to write: a relation is compared with its own history."""
