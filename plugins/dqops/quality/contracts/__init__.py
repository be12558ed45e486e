"""ODCS data contracts: read them, translate them into checks, run them when due, and score and review the runs."""
