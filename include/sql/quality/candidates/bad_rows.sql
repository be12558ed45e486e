-- name: create
create temporary table {marks} (address tid not null, reason text not null) on commit drop;
create temporary table {aside} (row_number bigint, reasons text[], cells json) on commit drop;

-- name: mark_known
insert into {marks} select t.ctid, f.reason from {table} as t join {faults} as f on f.row_number = t._row;

-- name: repeated_keys
-- Of rows that are alike in every column, the first stays. Rows that share a key and differ all go.
select _dq_address, _dq_reason from (
    select _dq_address, case
        when max(_dq_variant) over _dq_key > 1 then {conflict}
        when row_number() over (_dq_key order by {order}) > 1 then {copy}
    end as _dq_reason
    from (
        select *, dense_rank() over (partition by {key} order by {contents}) as _dq_variant
        from (select ctid as _dq_address, *, count(*) over (partition by {key}) as _dq_copies from {rows}) as counted
        where _dq_copies > 1
    ) as repeated
    window _dq_key as (partition by {key})
) as judged
where _dq_reason is not null;

-- name: move
with moved as (
    delete from {table} as t
    using (select address, array_agg(distinct reason) as reasons from {marks} group by address) as m
    where t.ctid = m.address
    returning {row_number} as row_number, m.reasons, json_object({names}, {texts}) as cells
)
insert into {aside}
select row_number, reasons, coalesce(original.cells::json, moved.cells)
from moved left join (select row_number, max(cells) as cells from {faults} group by 1) as original using (row_number);
drop table {marks};
