"""The submission validator: files in, row-level error and warning reports out.

`desk` holds what a person does: send files, look at the result, fetch a report. `runner.run` does the work.
"""
