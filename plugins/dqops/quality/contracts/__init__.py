"""ODCS data contracts: read, translated into checks, run when due, scored and reviewed."""
