"""What is true of a table: checks, contracts, monitors, profiles and suggested rules."""
