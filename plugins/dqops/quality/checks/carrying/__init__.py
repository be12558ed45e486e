"""Check a large table at the cost of its new rows: carry over what is proved unchanged, and evaluate the rest."""
