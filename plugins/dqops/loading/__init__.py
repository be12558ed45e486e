"""From a source file to a live table: intake, the registry of versions, drift and repair."""
