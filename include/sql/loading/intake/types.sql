-- name: declared_before
-- The columns that had a declared type in a version that went live.
select distinct jsonb_object_keys(parse_settings -> 'types') as name from dqops.raw_table_versions
where resource_identity = %(identity)s and status = 'accepted' and parse_settings ? 'types';
