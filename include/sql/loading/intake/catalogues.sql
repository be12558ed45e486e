-- name: listings
select c.catalogue_id, c.question, c.private_addresses, c.shrunk_runs, c.problem, (
    select coalesce(json_agg(
        json_build_array(r.resource_identity, r.key, r.location, r.description, r.is_vanished) order by r.resource_identity
    ), '[]')
    from dqops.listed_resources as r
    where r.catalogue_id = c.catalogue_id and (%(only)s::text[] is null or r.resource_identity = any(%(only)s))
) as resources
from dqops.catalogues as c join unnest(%(ids)s::text[], %(kinds)s::text[]) as entry (catalogue_id, kind) using (catalogue_id, kind);

-- name: listed_in_run
-- With whether that still counts. A task that is cleared some time after a failure asks again.
select catalogue_id, problem is null or tried_at > now() - interval '10 minutes' from dqops.catalogues where run_id = %s;

-- name: forget_other_kind
delete from dqops.listed_resources as r using dqops.catalogues as c
where r.catalogue_id = %(id)s and c.catalogue_id = %(id)s and c.kind <> %(kind)s;

-- name: record
insert into dqops.catalogues (catalogue_id, kind, question, private_addresses, shrunk_runs, problem, run_id, passed_over)
values (%(id)s, %(kind)s, %(question)s, %(private_addresses)s, %(shrunk_runs)s, %(problem)s, %(run_id)s, %(passed_over)s)
on conflict (catalogue_id) do update
set kind = excluded.kind, question = excluded.question, private_addresses = excluded.private_addresses,
    shrunk_runs = excluded.shrunk_runs, problem = excluded.problem, run_id = excluded.run_id, tried_at = now(),
    passed_over = coalesce(excluded.passed_over, catalogues.passed_over);

-- name: passed_over
select jsonb_array_elements(passed_over) from dqops.catalogues where catalogue_id = any(%s) and kind <> 'files';

-- name: record_resources
insert into dqops.listed_resources as r (catalogue_id, resource_identity, key, location, description, is_vanished)
select %(id)s, each ->> 0, each ->> 1, each ->> 2, each ->> 3, (each ->> 4)::boolean
from jsonb_array_elements(%(resources)s) as each
on conflict (catalogue_id, resource_identity) do update
set key = excluded.key, location = excluded.location, description = excluded.description, is_vanished = excluded.is_vanished
where r is distinct from excluded;

-- name: undecided
-- Those that have a version, and were neither retired nor restored as they now are.
select identity from unnest(%s::text[]) as identity
left join dqops.live_versions as live on live.resource_identity = identity
where exists (select from dqops.raw_table_versions as v where v.resource_identity = identity)
    and not exists (select from dqops.retired_resources as r where r.resource_identity = identity)
    and not exists (
        select from dqops.resource_decisions as d
        where (d.resource_identity, d.version_id, d.action) = (identity, live.version_id, 'restore')
    );
