-- `tables` lists tables with their sensitive columns, and `resources` maps resource ids to those. All in lower case.

-- name: forget
delete from dqops.sensitive_columns;

-- name: remember
insert into dqops.sensitive_columns select * from jsonb_to_recordset(%(tables)s) as t (schema text, name text, columns text[]);

-- name: resources
with known (resource_id, schema_name, table_name) as (
    select resource_identity, schema_name, table_name from dqops.raw_table_versions
    union
    select dqops.mart_resource(mart_id), 'mart', mart_id from dqops.mart_definitions
    union
    select dqops.watch_resource(schema_name, table_name), schema_name::text, table_name::text from {{relations}} as r
    union
    -- On another engine, a name is sensitive whichever table it is classified in.
    select resource_id, t.schema, t.name from dqops.monitors, jsonb_to_recordset(%(tables)s) as t (schema text, name text)
    where state -> 'syntax' ->> 'dialect' <> 'postgres'
    union
    select 'contract::' || r.contract_id || '::' || c.object_name, c.schema_name, c.table_name
    from dqops.check_results as c join dqops.contract_runs as r on r.id = c.run where c.status in ('fail', 'error')
    union
    select 'contract::' || r.contract_id, c.schema_name, c.table_name
    from dqops.check_results as c join dqops.contract_runs as r on r.id = c.run where c.status in ('fail', 'error')
)
select resource_id, array_agg(distinct column_name) as columns
from jsonb_to_recordset(%(tables)s) as t (schema text, name text, columns text[])
join known on (lower(schema_name), lower(table_name)) = (t.schema, t.name)
cross join unnest(t.columns) as column_name
where resource_id is not null
group by resource_id;

-- name: samples
-- All of a check's rows go, since a user's query may have renamed the column.
delete from dqops.check_samples as s
using dqops.check_results as c, jsonb_to_recordset(%(tables)s) as t (schema text, name text, columns text[])
where (c.run, c.position) = (s.run, s.position)
    and ((lower(c.schema_name), lower(c.table_name)) = (t.schema, t.name) or strpos(lower(c.query), t.name) > 0);

-- name: results
-- What users' queries returned and what the database said, in each run that covered such a table.
update dqops.check_results as c
set value = null,
    message = case
        when message -> 'params' ? 'value' then jsonb_set(message, '{params,value}', '"***"')
        when message ->> 'code' = 'checks.database_error' then jsonb_set(message, '{params,reason}', '"***"')
        else message
    end
where failed_rows is null and (kind in ('sql', 'custom') or message ->> 'code' = 'checks.database_error') and run in (
    select run from dqops.check_results join jsonb_to_recordset(%(tables)s) as t (schema text, name text, columns text[])
    on (lower(schema_name), lower(table_name)) = (t.schema, t.name)
);

-- name: ages
update dqops.check_results as c
set value = null, message = case when status = 'fail' then '{"code": "checks.too_old", "params": {}}' else message end
from jsonb_to_recordset(%(tables)s) as t (schema text, name text, columns text[])
where (lower(c.schema_name), lower(c.table_name)) = (t.schema, t.name) and lower(c.column_name) = any(t.columns)
    and c.value is not null and (c.kind in ('freshness', 'latency') or c.message ->> 'code' = 'checks.age_failed');

-- name: suggested_rules
-- An accepted rule stays, because a person chose it and it is enforced. Its reason goes.
with quoting as (
    select id, status in ('accepted', 'exported') as is_kept
    from dqops.suggestions as s, jsonb_to_recordset(%(tables)s) as t (schema text, name text, columns text[])
    where (lower(schema_name), lower(table_name)) = (t.schema, t.name) and lower(s.columns::text)::text[] && t.columns
        and source = 'profile' and kind in ('values', 'range', 'pattern', 'length')
), deleted as (
    delete from dqops.suggestions where id in (select id from quoting where not is_kept)
)
update dqops.suggestions set rationale = '{"code": "core.withheld", "params": {}}'
where id in (select id from quoting where is_kept);

-- name: suggested_samples
update dqops.suggestions set samples = '[]' from jsonb_to_recordset(%(tables)s) as t (schema text, name text, columns text[])
where (lower(schema_name), lower(table_name)) = (t.schema, t.name);

-- name: repairs
update dqops.repairs set verification = verification || '{"rows_before": [], "rows_after": []}'
where %(resources)s ? resource_id and jsonb_typeof(verification) = 'object';

-- name: holds
update dqops.holds
set served = dqops.without_sums(served, %(resources)s -> resource_id),
    candidate = dqops.without_sums(candidate, %(resources)s -> resource_id)
where %(resources)s ? resource_id;

-- name: anomalies
-- One that has ended is never told again, and may quote a custom metric that its monitor no longer has.
update dqops.ingestion_findings set params = params || '{"clauses": ["***"], "query": "***"}'
where code = 'monitors.anomaly' and resolved_at is not null and %(resources)s ? resource_id;

-- name: alerts
-- The record of what was sent. The channel keeps its own copy. A contract's rule may give a value and name no column.
update dqops.alert_messages as m set text = '***'
where exists (
    select from jsonb_each(%(resources)s) as r (id, columns), jsonb_array_elements_text(r.columns) as column_name
    where strpos(m.text, regexp_replace(r.id, '^(mart|watch|contract)::', '')) > 0 and strpos(lower(m.text), column_name) > 0
        or starts_with(r.id, 'contract::') and strpos(m.text, r.id) > 0
);

-- name: profiles
select resource_id, version, revision, profile from dqops.schema_snapshots where resource_id = any(%(resources)s);

-- name: set_profile
update dqops.schema_snapshots set profile = %(profile)s::json
where (resource_id, version, revision) = (%(resource_id)s, %(version)s, %(revision)s);

-- name: decisions
-- The rules in the decisions on suggestions. A suggestion that is gone may have been about any column.
update dqops.decisions as d
set detail = detail || (
    select jsonb_object_agg(key, '***'::text) from jsonb_object_keys(detail) as key where key in ('rule', 'before', 'after')
)
where starts_with(subject, 'suggestion::') and detail ?| array['rule', 'before', 'after'] and subject not in (
    select 'suggestion::' || id from dqops.suggestions as s
    where not exists (
        select from jsonb_to_recordset(%(tables)s) as t (schema text, name text, columns text[])
        where (lower(schema_name), lower(table_name)) = (t.schema, t.name) and lower(s.columns::text)::text[] && t.columns
    )
);

-- name: failure_sizes
-- A size is the value over its bound, so it tells the value.
delete from dqops.contract_failures as known using dqops.ingestion_findings as f
where f.id = known.finding_id and %(resources)s ? f.resource_id
    and f.params #>> '{reason,code}' in ('checks.value_failed', 'checks.on_bound');

-- name: monitors
select resource_id, state, findings from dqops.monitors where resource_id = any(%(resources)s::text[]);

-- name: set_monitor
-- Without a mark, the history of a table with a time column is measured again. A look that is under way is overtaken.
update dqops.monitors
set revision = revision + 1, stamp = null, findings = %(found)s, state = jsonb_set(state, '{plan,sensitive}', %(sensitive)s),
    mark = case when state #>> '{plan,time_column}' is null then mark end
where resource_id = %(resource)s;

-- name: buckets
select * from dqops.metrics where resource_id = %(resource)s and bucket is not null;

-- name: set_bucket
update dqops.metrics set (readings, bands, oddities, details) = (%(readings)s, %(bands)s, %(oddities)s, %(details)s)
where resource_id = %(resource)s and bucket = %(bucket)s;
