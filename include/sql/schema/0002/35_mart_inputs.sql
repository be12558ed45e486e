-- What each mart's latest build read, whether it is served or held. The mart is due when that changes.
create table dqops.mart_attempts (
    mart_id text primary key references dqops.mart_definitions on delete cascade,
    inputs jsonb not null
);
