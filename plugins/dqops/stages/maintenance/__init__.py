"""Housekeeping: each job says what of its own has grown old, and one DAG clears it."""
