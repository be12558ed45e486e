-- Every member and sheet that a source with `bundle: resources` has had. One that vanishes keeps its row.
create table dqops.bundle_parts (
    bundle_id text not null,
    resource_identity text not null,
    is_vanished boolean not null,
    primary key (resource_identity, bundle_id)
);
create index on dqops.bundle_parts (bundle_id);
