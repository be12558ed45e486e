"""The Reader turns a file, as people save it, into a table of unchanged records with row numbers.

`table.open_table` reads a file, `values.TypedColumns` reads declared types from its batches, `header.find_header`
finds the header among rows from anywhere, and `health.find_header_fault` judges column names.
"""
