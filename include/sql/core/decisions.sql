-- name: record
insert into dqops.decisions (decided_by, action, subject, detail)
values (%(user)s, %(action)s, %(subject)s, %(detail)s);
