"""Marts: their files, how they are built beside the data being served, and how they are withheld."""
