"""Rules suggested for a table, tried on it, and queued for a person to accept, edit or reject."""
