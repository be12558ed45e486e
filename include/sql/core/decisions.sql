-- name: record
insert into dqops.decisions (decided_by, action, subject, detail)
values (%(user)s, %(action)s, %(subject)s, %(detail)s);

-- name: unseen
-- Starting a run decides nothing.
select decided_by from dqops.decisions
where subject = any(%(subjects)s) and id > %(seen)s and decided_by <> %(user)s and action <> 'run'
order by id desc limit 1;
