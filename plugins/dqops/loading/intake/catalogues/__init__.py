"""Many resources from one entry of `sources/`: by a pattern of files, by year, or from a CKAN or DCAT catalogue."""
