-- name: with_old_reports
select s.id
from dqops.submissions as s
join dqops.submission_jobs as j on j.submission_id = s.id
where s.updated_at < now() - make_interval(days => %(days)s) and (%(id)s::bigint is null or s.id = %(id)s)
group by s.id
having bool_or(j.outcome ->> 'reports' is not null) and not bool_or(j.state in ('ready', 'running'))
order by s.id;

-- name: set_outcome
-- The submission does not count as changed by this.
update dqops.submission_jobs set outcome = %(outcome)s where id = %(id)s;

-- name: files_in_use
-- The files of submissions that have changed lately, or that have a job still to be run or tried again.
select j.location
from dqops.submission_jobs as j
join dqops.submissions as s on s.id = j.submission_id
where j.location is not null and (
    s.updated_at >= now() - make_interval(days => %(days)s)
    or s.id in (select submission_id from dqops.submission_jobs where state in ('ready', 'running', 'failed'))
);
