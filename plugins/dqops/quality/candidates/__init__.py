"""A candidate is new data, built beside the served data. It is checked, and then published or held."""
