-- name: select
select * from dqops.holds
where (%(id)s::bigint is null or id = %(id)s) and (%(resource)s::text is null or resource_id = %(resource)s)
    and (%(status)s::text is null or status = %(status)s)
order by id;

-- name: add
insert into dqops.holds (resource_id, candidate_id, reasons, served, candidate)
values (%(resource)s, %(candidate_id)s, %(reasons)s, %(served)s, %(candidate)s)
returning id;

-- name: end
update dqops.holds set status = %(status)s, ended_at = now(), published_by = %(user)s
where resource_id = %(resource)s and status = 'held';
