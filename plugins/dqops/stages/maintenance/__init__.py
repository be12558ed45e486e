"""Housekeeping: clear the data that is past its retention period."""
