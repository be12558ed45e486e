"""The data lane, which repairs one table at a time, and the code lane, which only ever proposes."""
