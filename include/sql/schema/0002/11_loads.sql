-- A version as its loader made it: itself, or the one that it is a repair of.
create function dqops.load_of(v dqops.raw_table_versions) returns setof dqops.raw_table_versions
language sql stable parallel safe as $$
    select * from dqops.raw_table_versions
    where (resource_identity, version) = (v.resource_identity, coalesce((v.layout ->> 'repair_of')::integer, v.version))
$$;
