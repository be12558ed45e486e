alter table dqops.raw_table_versions
    add column libraries jsonb, -- the installed version of each library that the parser imports
    -- The digest of the latest code, other than the version's own, that was seen to read its bytes as this very table.
    add column confirmed_recipe text;
