"""Files kept outside the warehouse, in a local folder or in S3."""
