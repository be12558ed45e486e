"""Compare two tables: row by row, or by their counts and sums."""
