-- What the board's pages look up.
create index on dqops.ingestion_findings (severity, mode, input_hash) where resolved_at is null and acknowledged_at is null;
create index on dqops.mart_sources (schema_name, table_name);
