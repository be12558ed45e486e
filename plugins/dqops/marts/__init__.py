"""Marts: read their files, build them beside the data being served, and keep queries away from blocked ones."""
