-- name: version
select * from dqops.raw_table_versions where id = %(id)s;

-- name: load
select loaded.* from dqops.raw_table_versions as v, dqops.load_of(v) as loaded where v.id = %(id)s;

-- name: next_number
select coalesce(max(version), 0) + 1 from dqops.raw_table_versions where resource_identity = %(identity)s;

-- name: add
insert into dqops.raw_table_versions (
    resource_identity, version, schema_name, table_name, storage, status, owned, loaded_at,
    source_file_hash, parser_version, normalization_version, parse_settings, layout, source_location,
    libraries, evidence_address, row_count, rejection, doubts, null_shares, outline, faults, contract, quarantine
)
select
    resource_identity, version, new.schema_name, new.table_name, r.storage,
    case when rejection is null then 'accepted' else 'rejected' end, true, coalesce(loaded_at, now()),
    source_file_hash, parser_version, normalization_version, parse_settings, layout, source_location,
    libraries, evidence_address, row_count, rejection, coalesce(doubts, '[]'), null_shares, outline,
    coalesce(faults, '[]'), contract, quarantine
from jsonb_populate_record(null::dqops.raw_table_versions, %(version)s) as new
join {{relations}} as r on (r.schema_name, r.table_name) = (new.schema_name::name, new.table_name::name)
returning id;

-- name: make_live
insert into dqops.live_versions (resource_identity, version_id)
select resource_identity, id from dqops.raw_table_versions where id = %(id)s
on conflict (resource_identity) do update set version_id = excluded.version_id;
