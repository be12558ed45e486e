"""Lineage: what is built from what, and so which findings share a cause and what they affect."""
