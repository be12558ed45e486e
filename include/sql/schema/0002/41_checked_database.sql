-- Where a contract's checks ran, and the messages that a reader needs to trust the verdict. Earlier runs have neither.
alter table dqops.contract_runs add column database_name text, add column notes jsonb not null default '[]';
