-- name: sendings
-- Each time that files were sent for a submission, the latest first.
select decided_by as user, decided_at as at, detail -> 'files' as files from dqops.decisions
where subject = 'submission::' || %(id)s::bigint and action = 'submit' and detail -> 'files' <> '{}'
order by id desc;
