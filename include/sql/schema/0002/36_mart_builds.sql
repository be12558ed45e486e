alter table dqops.mart_build_history
    drop constraint mart_build_history_status_check,
    add check (status in ('built', 'held', 'build_failed', 'refresh_failed')),
    add column digest text, -- of its columns and rows, in any order
    add column null_shares jsonb,
    add column overruled boolean not null default false, -- it failed a check, and was served by a person's decision
    add column withdrawn_by text; -- it was served until this person restored the build before it

-- How many builds in a row were cancelled to let another session have its lock.
alter table dqops.mart_definitions add column postponements integer not null default 0;

-- The builds of a mart whose rows are kept, each in a table of dqops_store.
create table dqops.mart_copies (
    mart_id text not null references dqops.mart_definitions on delete cascade,
    role text not null check (role in ('served', 'previous', 'held')),
    table_name text not null,
    build_id bigint, -- a row of mart_build_history
    row_count bigint not null,
    digest text,
    null_shares jsonb not null default '{}',
    overruled boolean not null default false,
    sql_definition text not null,
    unique_index text[] not null,
    inputs json not null, -- large, and read back whole; jsonb is slower to store
    primary key (mart_id, role)
);

insert into dqops.mart_copies (mart_id, role, table_name, build_id, row_count, sql_definition, unique_index, inputs)
select
    m.mart_id, 'served', m.mart_id,
    (select max(id) from dqops.mart_build_history as h where h.mart_id = m.mart_id and h.status = 'built'),
    m.last_row_count, m.sql_definition, m.unique_index,
    jsonb_build_object('hash', coalesce(m.inputs_hash, ''), 'tables', array(
        select to_jsonb(s) || jsonb_build_object('data_at', m.source_data_oldest)
        from dqops.mart_sources as s where s.mart_id = m.mart_id
    ))
from dqops.mart_definitions as m
where m.last_row_count is not null and m.sql_definition is not null;

-- Every mart's view calls this once per query. Unlike a REVOKE, it stops every client and gives the reason.
-- `shape_version` goes up with each transaction that fills a table for the mart, and the view names the one it needs.
create or replace function dqops.serves(mart text, shape integer) returns boolean
language plpgsql stable parallel safe security definer set search_path = pg_catalog, pg_temp as $$
declare
    block record;
begin
    select * into block from dqops.blocked_marts where mart_id = mart;
    if found then
        raise insufficient_privilege using message = format(
            'mart.%s is blocked%s: %s', mart,
            case when block.blocked_by <> mart then format(' because mart.%s is', block.blocked_by) end, block.reason
        );
    end if;
    -- To a snapshot from before the table was filled, it would look empty.
    if not exists (select from dqops.mart_definitions where mart_id = mart and shape_version >= shape) then
        raise serialization_failure using
            message = format('mart.%s was rebuilt after this transaction began', mart),
            hint = 'Start the transaction again.';
    end if;
    return true;
end $$;
