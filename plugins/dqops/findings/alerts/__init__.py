"""Tell a person, once, about what nothing could fix."""
