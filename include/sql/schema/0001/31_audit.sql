-- A view's SQL, or NULL while it or one of its sources is locked. pg_get_viewdef locks them all until the transaction
-- ends, which a sweep over many views cannot afford, so the locks are dropped by abandoning the block.
create function dqops.view_definition(relation oid) returns text language plpgsql set lock_timeout = '100ms' as $$
declare
    definition text;
begin
    definition := pg_catalog.pg_get_viewdef(relation, true);
    raise lock_not_available;
exception when lock_not_available or undefined_table then
    return definition;
end $$;

-- The type that a name or an alias denotes, or NULL. Before PostgreSQL 16, to_regtype raises on a malformed name.
create function dqops.type_named(name text) returns oid language plpgsql stable strict as $$
begin
    return name::regtype::oid;
exception when others then
    return null;
end $$;
