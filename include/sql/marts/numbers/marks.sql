-- name: declared
-- The type of each column, what its source declared, and how its file was laid out.
select
    wanted.position, c.base, c.category = 'N' as is_number,
    v.parse_settings ->> 'decimal' as decimal, v.layout
from unnest(%(schemas)s::name[], %(tables)s::name[], %(columns)s::name[], %(versions)s::bigint[])
    with ordinality as wanted (schema_name, table_name, name, version_id, position)
join {{relations}} as r using (schema_name, table_name)
join {{columns}} as c on (c.relation, c.name) = (r.oid, wanted.name)
left join dqops.raw_table_versions as v on v.id = coalesce(wanted.version_id, (
    select max(named.id) from dqops.raw_table_versions as named
    where (named.schema_name, named.table_name) = (wanted.schema_name::text, wanted.table_name::text) and named.owned
));

-- name: scan
-- What a column's values show in each part of its table, and in a row without a part for all of them.
-- The notations are slow, so they run only on the few shapes that the values have.
with shapes as materialized (
    select distinct {part} as part, translate({column}::text collate "C", '23456789', '11111111') as shape from {table}
    where exists (select from {table} where not {needs_no_look} and {column}::text collate "C" ~ '[0-9]')
), readings as materialized (
    select
        part, shape, {by_point} is not null as by_point, {by_comma} is not null as by_comma, {is_ambiguous} as is_ambiguous,
        {is_plain} as is_plain, substring(shape from {currency}) as sign
    from shapes
)
select
    part,
    bool_or(is_ambiguous) as needs_mark,
    bool_or(is_ambiguous and is_plain) as may_be_stored,
    bool_or(by_point and not by_comma) as shows_point,
    bool_or(by_comma and not by_point) as shows_comma,
    array_agg(distinct sign) filter (where sign is not null and (by_point or by_comma)) as currencies,
    bool_or(by_point or by_comma) filter (where strpos(shape, '%') > 0) as has_percentages,
    bool_or(by_point or by_comma) filter (where shape ~ '1' and strpos(shape, '%') = 0)
        or exists (select from {table} where {needs_no_look} and {column}::text collate "C" ~ '[1-9]') as has_others
from readings
group by rollup (part);
