"""Repair broken tables one at a time (the data lane), and test changes to their parsers (the code lane)."""
