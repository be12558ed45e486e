"""Name the columns that dqops adds to a one-table bundle. They say where a row came from, and are not data."""

PART, PART_ROW = "_part", "_part_row"
