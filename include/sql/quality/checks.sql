-- name: recall
select look from dqops.check_looks where server = %(server)s and key = %(key)s;

-- name: keep
insert into dqops.check_looks (server, key, look) values (%(server)s, %(key)s, %(look)s)
on conflict (server, key) do update set look = excluded.look, looked_at = now();
