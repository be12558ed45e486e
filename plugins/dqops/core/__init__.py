"""What every job stands on: the database, findings, messages, settings and the stage runner."""
