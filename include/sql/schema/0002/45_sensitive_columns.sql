-- The columns whose stored values have been cleared. They stay sensitive while a contract file cannot be read.
create table dqops.sensitive_columns (
    schema_name text not null,
    table_name text not null,
    columns text[] not null,
    primary key (schema_name, table_name)
);

-- A hold's measures, with only the count of values left for the columns that `names` lists in lower case.
create function dqops.without_sums(measures jsonb, names jsonb) returns jsonb language sql immutable strict
return jsonb_set(measures, '{columns}', (
    select coalesce(jsonb_object_agg(key, case when names ? lower(key) then value - '{low,high,sum}'::text[] else value end), '{}')
    from jsonb_each(measures -> 'columns')
));
