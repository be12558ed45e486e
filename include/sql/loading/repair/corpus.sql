-- name: examples
select
    r.id as repair_id, r.resource_id as resource, v.version, r.signature, v.source_file_hash, v.evidence_address,
    v.source_location, coalesce(v.parse_settings, '{}') as parse_settings, r.old_columns as wrong_columns,
    r.new_columns as expected_columns
from dqops.repairs as r
join dqops.raw_table_versions as v on v.id = r.version_id
where r.status = 'applied' and v.evidence_address is not null and v.source_file_hash is not null
    and r.signature = coalesce(%(signature)s::text, r.signature)
order by r.id;

-- name: add_draft
insert into dqops.code_drafts (signature, parser, source, diff, drafted_for)
values (%(signature)s, %(parser)s, %(source)s, %(diff)s, %(user)s)
returning id;

-- name: drafts
select id, signature, parser, source, diff from dqops.code_drafts where id = coalesce(%(id)s::bigint, id) order by id;
