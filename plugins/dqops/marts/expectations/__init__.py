"""What a mart should hold: declared in its file, or derived from its own history."""
