-- name: add
-- Asking again before it is carried out gives the same request.
insert into dqops.hold_requests (action, resource_id, target_id, requested_by)
values (%(action)s, %(resource)s, %(target)s, %(user)s)
on conflict (resource_id, action, target_id) where finished_at is null do update set requested_by = excluded.requested_by
returning id;

-- name: one
select * from dqops.hold_requests where id = %(id)s;

-- name: finish
update dqops.hold_requests set finished_at = now(), error = %(error)s where id = %(id)s and finished_at is null;
