"""Snapshots of tables, and the verdict on what changed between two of them."""
