-- name: record
-- A table that was loaded under the bundle's own id, before it became a bundle, has vanished like any other part.
insert into dqops.bundle_parts as part (bundle_id, resource_identity, is_vanished)
select %(bundle)s, identity, identity <> all(%(identities)s::text[])
from (
    select unnest(%(identities)s::text[])
    union select resource_identity from dqops.bundle_parts where bundle_id = %(bundle)s
    union select resource_identity from dqops.live_versions where resource_identity = %(bundle)s
) as known (identity)
on conflict (bundle_id, resource_identity) do update set is_vanished = excluded.is_vanished
where part.is_vanished <> excluded.is_vanished;

-- name: close_own_rejection
update dqops.source_states set unchanged_at = now() where resource_identity = %s;

-- name: of_bundles
select resource_identity, bundle_id, is_vanished from dqops.bundle_parts where bundle_id = any(%s);

-- name: by_identity
select resource_identity, bundle_id, is_vanished from dqops.bundle_parts where resource_identity = any(%s);
