"""PostgreSQL's catalog, names and types, and the checks on SQL that users wrote."""
