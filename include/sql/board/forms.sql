-- name: latest_decision
select coalesce(max(id), 0) from dqops.decisions;

-- name: address
select address from dqops.sent_forms where digest = %(digest)s;

-- name: note_sent
with forgotten as (
    delete from dqops.sent_forms where digest in (
        select digest from dqops.sent_forms where sent_at < now() - interval '1 day' for update skip locked
    )
)
insert into dqops.sent_forms (digest, address) values (%(digest)s, %(address)s);
