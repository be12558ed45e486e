-- name: columns
select a.attname::text as name
from pg_catalog.pg_attribute as a
join pg_catalog.pg_class as c on c.oid = a.attrelid
join pg_catalog.pg_namespace as n on n.oid = c.relnamespace
where n.nspname = %(schema)s and c.relname = %(table)s and a.attnum > 0 and not a.attisdropped
order by a.attnum;

-- name: next_number
select coalesce(max(version), 0) + 1 from dqops.raw_table_versions where resource_identity = %(identity)s;

-- name: add
insert into dqops.raw_table_versions (
    resource_identity, version, schema_name, table_name, storage, status, owned, loaded_at,
    source_file_hash, parser_version, normalization_version, parse_settings, layout, source_location,
    evidence_address, row_count, rejection, doubts
)
select
    resource_identity, version, schema_name, table_name, c.oid || '/' || c.relfilenode,
    case when rejection is null then 'accepted' else 'rejected' end, true, coalesce(loaded_at, now()),
    source_file_hash, parser_version, normalization_version, parse_settings, layout, source_location,
    evidence_address, row_count, rejection, coalesce(doubts, '[]')
from jsonb_populate_record(null::dqops.raw_table_versions, %(version)s)
join pg_catalog.pg_class as c on c.oid = (quote_ident(schema_name) || '.' || quote_ident(table_name))::regclass
returning id;

-- name: make_live
insert into dqops.live_versions (resource_identity, version_id)
select resource_identity, id from dqops.raw_table_versions where id = %(id)s
on conflict (resource_identity) do update set version_id = excluded.version_id;
