"""What every job stands on: transactions, the context, static SQL, resource ids and summaries."""
