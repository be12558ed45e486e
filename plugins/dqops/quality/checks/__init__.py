"""The check engine: it compiles typed checks to SQL and runs them, wherever they were written."""
