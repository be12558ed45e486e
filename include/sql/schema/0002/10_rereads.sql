alter table dqops.raw_table_versions
    add column libraries jsonb, -- the installed version of each library that the parser imports
    -- The fingerprints and libraries of the latest code that was seen to read its bytes as this very table.
    add column confirmed_by jsonb;
