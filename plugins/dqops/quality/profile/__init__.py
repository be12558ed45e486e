"""Profiles: a table's columns and statistics of their values, from the planner's statistics, a sample or a full scan.

Values are kept as PostgreSQL prints them, whatever their source, so that any two profiles can be compared.
"""
