"""Intake: from a declared source to a live version, with its provenance and evidence."""
