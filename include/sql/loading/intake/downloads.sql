-- name: last
select resource_identity, origin, digest, validators, charset from dqops.source_downloads
where resource_identity = any(%(identities)s) and validators <> '{}' and downloaded_at > now() - %(days)s * interval '1 day';

-- name: remember
insert into dqops.source_downloads (resource_identity, origin, digest, validators, charset)
values (%(identity)s, %(origin)s, %(digest)s, %(validators)s, %(charset)s)
on conflict (resource_identity) do update
set origin = excluded.origin, digest = excluded.digest, validators = excluded.validators, charset = excluded.charset,
    downloaded_at = now();

-- name: served
select v.* from unnest(%(identities)s::text[], %(digests)s::text[]) as last (resource_identity, digest)
join dqops.live_versions as live using (resource_identity)
join dqops.raw_table_versions as v on v.id = live.version_id
where v.source_file_hash = last.digest and v.status = 'accepted' and v.layout ->> 'repair_of' is null
    and not exists (
        select from dqops.raw_table_versions as later
        where later.resource_identity = v.resource_identity and later.version > v.version
    );

-- name: columns
-- A table that is gone has none.
select v.id, (
    select column_names from {{relations}} as r where (r.schema_name, r.table_name) = (v.schema_name::name, v.table_name::name)
)
from dqops.raw_table_versions as v where v.id = any(%(ids)s);
