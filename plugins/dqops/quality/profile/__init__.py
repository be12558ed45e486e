"""A table's columns, and a bounded summary of their values.

Values are PostgreSQL's text for them, from statistics and samples alike, so that any two profiles compare.
"""
