-- What each source said of the file that was last downloaded, by which it is asked whether that has changed.
create table dqops.source_downloads (
    resource_identity text primary key,
    origin text not null, -- a digest of the location and the connection
    digest text not null,
    validators jsonb not null,
    charset text,
    downloaded_at timestamptz not null default now()
);

-- The entries of `sources/` that list their resources: a pattern of files, a CKAN portal or a DCAT catalogue.
create table dqops.catalogues (
    catalogue_id text primary key,
    kind text not null check (kind in ('files', 'ckan', 'dcat')),
    question text not null, -- a digest of the address and the filters that gave its resources
    private_addresses text[] not null, -- its own, which its links may reach
    shrunk_runs integer not null, -- how many listings in a row have lacked most of its resources
    problem jsonb, -- why the latest listing was not taken
    run_id text not null,
    tried_at timestamptz not null default now()
);

-- Every resource that a catalogue has listed. One that vanishes keeps its id, in case it comes back.
create table dqops.listed_resources (
    catalogue_id text not null references dqops.catalogues,
    resource_identity text not null,
    key text not null, -- what the catalogue knows it by
    location text not null,
    description text not null,
    is_vanished boolean not null,
    primary key (catalogue_id, resource_identity)
);
