-- name: tables
-- The staging tables of one submission, or of all. A table's name begins with its submission's id.
select c.relname as name, j.id is not null as in_use, s.updated_at
from pg_catalog.pg_class as c
cross join lateral (select substring(c.relname::text from '^s(\d{1,18})_[0-9a-f]{12}$')::bigint as id) as owner
left join dqops.submissions as s on s.id = owner.id
left join dqops.submission_jobs as j on j.submission_id = s.id and j.staging_table = 'dqops_staging.' || c.relname
where c.relnamespace = 'dqops_staging'::regnamespace and c.relkind = 'r' and owner.id = coalesce(%(id)s, owner.id)
order by owner.id;
