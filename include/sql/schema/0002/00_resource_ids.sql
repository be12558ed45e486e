-- Resource ids, as dqops.core.resources builds and splits them. The planner inlines these.
create function dqops.mart_resource(mart text) returns text language sql immutable parallel safe
return 'mart::' || mart;

create function dqops.watch_resource(schema_name text, table_name text) returns text language sql immutable parallel safe
return 'watch::' || schema_name || '.' || table_name;

-- The name in an id of that kind; NULL for an id of another kind.
create function dqops.name_of(kind text, resource text) returns text language sql immutable parallel safe
return case when starts_with(resource, kind || '::') then substr(resource, length(kind) + 3) end;
