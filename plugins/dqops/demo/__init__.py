"""The demo: an example warehouse of generated data, and one scene for each job."""
