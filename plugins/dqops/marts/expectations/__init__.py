"""Check a mart's rows against the expectations in its file, and against its own history."""
