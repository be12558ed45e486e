-- A version that failed a check is `held`. It becomes `accepted` only if it is published.
alter table dqops.raw_table_versions
    drop constraint raw_table_versions_status_check,
    add constraint raw_table_versions_status_check check (status in ('accepted', 'rejected', 'reverted', 'held')),
    add column null_shares jsonb, -- by column; NULL until they are measured
    add column outline jsonb, -- the file's size, and how it begins and ends
    add column faults jsonb not null default '[]', -- messages that show the file to be incomplete
    add column contract text; -- the one that its source named

alter table dqops.source_states
    drop constraint source_states_outcome_check,
    add constraint source_states_outcome_check
        check (outcome in ('running', 'loaded', 'unchanged', 'rejected', 'failed', 'held'));
