-- The state of a warehouse, for benchmarks/board.py, which fills in the sizes.
insert into dqops.raw_table_versions (resource_identity, version, schema_name, table_name)
select 'portal' || n % 40 || '::table_' || n, 1, 'raw', 'table_' || n from generate_series(1, $tables) as n;
insert into dqops.live_versions select resource_identity, id from dqops.raw_table_versions;

-- Each mart reads its share of the tables and the mart before it, in chains of five. The first reads every table.
insert into dqops.mart_definitions (mart_id, last_row_count, last_refreshed_at, source_data_oldest, sql_definition)
select 'mart_' || n, 1000, now(), now(), '/* macro_coverage: kept 50 of 60 */' from generate_series(1, $marts) as n;
insert into dqops.mart_sources (mart_id, schema_name, table_name, version_id)
select 'mart_' || (2 + id % ($marts - 1)), schema_name, table_name, id from dqops.raw_table_versions
union all select 'mart_1', schema_name, table_name, id from dqops.raw_table_versions;
insert into dqops.mart_sources (mart_id, schema_name, table_name, upstream_mart)
select 'mart_' || n, 'mart', 'mart_' || n - 1, 'mart_' || n - 1 from generate_series(3, $marts) as n where n % 5 > 0;
insert into dqops.mart_build_history (mart_id, built_at, status, row_count)
select mart_id, now() - n * interval '1 day', 'built', 1000 + n % 7 from dqops.mart_definitions, generate_series(1, 365) as n;
insert into dqops.audited_resources
select 'mart::' || mart_id, abs(hashtext(mart_id)) % 900 from dqops.mart_definitions
union all select 'watch::raw.' || table_name, id % 300 from dqops.raw_table_versions;

-- All of them open.
insert into dqops.ingestion_findings
    (resource_id, mode, detector, finding_key, input_hash, episode, severity, code, params, cause, alert, first_seen_at)
select
    resource, (array['mart_audit', 'expectations', 'drift'])[1 + n % 3], 'mart_source_coverage', n, sha256(n::text::bytea),
    1, (enum_range(null::dqops.severity))[1 + n % 7 % 3], 'audit.coverage', '{"kept": 5, "candidates": 60, "share": 0.08}',
    resource, 'chain', now() - n % 60 * interval '1 day'
from generate_series(1, $findings) as n, lateral (select case
    when n % 20 = 0 then 'mart::mart_' || 1 + (n / 20 - 1) % $marts
    when n % 2 = 0 then 'watch::raw.table_' || 1 + n % $tables
    else 'portal' || (1 + n % $tables) % 40 || '::table_' || 1 + n % $tables
end) as named (resource);
insert into dqops.mutes
select mode, input_hash, 'known', now() + interval '1 day', 'admin' from dqops.ingestion_findings where id % 2000 = 1;

insert into dqops.schema_snapshots (resource_id, version, revision, provenance, notes, source, profile)
select resource_identity, n, 0, '{}', 0, 'sample', '{"columns": []}' from dqops.raw_table_versions, generate_series(1, 3) as n;
insert into dqops.drift_verdicts (
    resource_id, version, revision, reference_version, reference_revision, verdict, abstained, breaking, changes, reason, marts
)
select resource_id, version, 0, 1, 0, 'unexplained', '{}', true, '[]', '{"code": "drift.reordered", "params": {}}', '{}'
from dqops.schema_snapshots where version > 1;

insert into dqops.contract_runs (
    contract_id, contract_version, run_id, trigger, objects, started_at, passed, failed, errors, skipped, score, dimension_scores
)
select 'contract_' || c, '1', 'run', 'schedule', '{t}', now() - (365 - n) * interval '1 day', 9, 1, 0, 0, 90, '{"accuracy": 90}'
from generate_series(1, 365) as n, generate_series(1, $contracts) as c;
insert into dqops.contract_objects select contract_id, 't', max(id), true from dqops.contract_runs group by 1;
insert into dqops.contract_reviews (run) select id from dqops.contract_runs where id % 7 = 0;
insert into dqops.check_results (run, position, check_id, kind, dimension, severity, origin, status, threshold)
select 1, n, 'check_' || n, 'sql', 'accuracy', 'error', 'authored', 'pass', '= 0' from generate_series(1, $checks) as n;

insert into dqops.ledger_attempts (job, run_id, batch, record_key, status)
select 'migration:orders', 'run_' || n / 50000, 1, n, case when n % 50 = 0 then 'failed' else 'succeeded' end
from generate_series(1, $attempts) as n;
insert into dqops.ledger_errors select id, 'bad_date', 'ValueError', 'not a date' from dqops.ledger_attempts where status = 'failed';
