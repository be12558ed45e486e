"""The ledger: every attempt at a record, why it failed, and what it changed."""
