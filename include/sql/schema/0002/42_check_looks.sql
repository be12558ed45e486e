-- The last look at each large table, by a digest of its checks. Deleting a row only costs one whole read.
create table dqops.check_looks (
    server text not null, -- empty for the warehouse
    key text not null,
    look jsonb not null,
    looked_at timestamptz not null default now(),
    primary key (server, key)
);

-- The share of the rows that a check evaluated. The rest was carried over from the last look.
alter table dqops.check_results add column share_read float8;
