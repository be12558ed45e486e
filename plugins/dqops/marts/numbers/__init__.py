"""The macro `to_numeric`: find the columns that it reads, learn their decimal marks, and write its SQL."""
