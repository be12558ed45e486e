alter table dqops.mart_definitions add column reader_roles boolean not null default true; -- false if it opts out

-- What each of reader_roles has been granted. Nothing is granted twice, so an administrator's REVOKE lasts.
create table dqops.reader_grants (
    reader regrole not null,
    schema_name text not null,
    table_name text not null, -- empty for the use of the schema
    revoked boolean not null default false,
    primary key (reader, schema_name, table_name)
);

-- Whoever may read servable_marts was granted every mart that has been built.
insert into dqops.reader_grants (reader, schema_name, table_name)
select distinct acl.grantee, 'mart', m.mart_id
from pg_catalog.pg_class as c, aclexplode(c.relacl) as acl, dqops.mart_definitions as m
where c.oid = 'dqops.servable_marts'::regclass and acl.grantee not in (0, c.relowner) and m.shape_version > 0;
