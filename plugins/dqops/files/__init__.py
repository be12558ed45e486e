"""Files: fetching them, storing them, reading them as tables, and copying their rows into PostgreSQL."""
