"""One module for each section of the board, each with a `router`."""
