"""The registry of versioned raw tables, and which version of each resource is live."""
