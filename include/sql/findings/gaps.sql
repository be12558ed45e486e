-- name: count_run
-- A gap that has lasted goes on doing so whatever its reason becomes, until the resource is evaluated.
with closed as (
    delete from dqops.gaps
    where mode = %(mode)s and resource_id = any(%(resources)s::text[]) and not %(gaps)s ? resource_id
    returning resource_id
),
counted as (
    insert into dqops.gaps (mode, resource_id, reason, runs, last_run_id, is_lasting)
    select
        %(mode)s, gap.key, gap.value -> 'reason', so_far.runs, %(run_id)s,
        earlier.is_lasting is true or so_far.runs >= (gap.value ->> 'runs_allowed')::integer
    from jsonb_each(%(gaps)s) as gap
    left join dqops.gaps as earlier on (earlier.resource_id, earlier.mode) = (gap.key, %(mode)s)
    cross join lateral (
        select coalesce(earlier.runs + (earlier.last_run_id <> %(run_id)s)::integer, 1) as runs
    ) as so_far
    on conflict (resource_id, mode) do update
    set reason = excluded.reason, runs = excluded.runs, last_run_id = excluded.last_run_id,
        is_lasting = excluded.is_lasting
    returning resource_id
)
select resource_id from closed union all select resource_id from counted;

-- name: lasting
select resource_id, array_agg(mode order by mode) as modes, (array_agg(reason order by mode))[1] as reason
from dqops.gaps where is_lasting and resource_id = any(%(resources)s::text[])
group by resource_id;
