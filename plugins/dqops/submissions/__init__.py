"""Validate submitted files against a contract, and write row-level reports of errors and warnings.

`desk` is the API: create a submission, list them, fetch a report. `runner.run` does the validation.
"""
