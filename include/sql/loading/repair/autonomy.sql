-- name: standing
-- Only the latest calibration counts: running it again on the same tables is no new evidence.
select
    name as repair_class, coalesce(a.level, 'report') as level,
    (select count(*) from dqops.repairs where repair_class = name and status = 'applied' and decided_by is not null) as approved,
    (select count(*) from dqops.repairs where repair_class = name and status in ('rejected', 'reverted')) as overruled,
    coalesce(c.planted, 0) as planted, coalesce(c.repaired, 0) as repaired, coalesce(c.wrong, 0) as wrong, c.measured_at
from unnest(%(classes)s::text[]) with ordinality as wanted (name, position)
left join dqops.repair_autonomy as a on a.repair_class = name
left join lateral (select * from dqops.repair_calibrations where repair_class = name order by id desc limit 1) as c on true
order by position;

-- name: set
insert into dqops.repair_autonomy (repair_class, level) values (%(class)s, %(level)s)
on conflict (repair_class) do update set level = excluded.level, changed_at = now();

-- name: healthy_tables
select schema_name, table_name from dqops.live_tables order by md5(resource_identity) limit %(limit)s;

-- name: record_calibration
insert into dqops.repair_calibrations (repair_class, measured_by, tables, planted, near_misses, repaired, wrong)
values (%(repair_class)s, %(user)s, %(tables)s, %(planted)s, %(near_misses)s, %(repaired)s, %(wrong)s);
