-- name: tables
-- Generated data. Only its defects are modelled on real ones.
do $$ begin
    -- 560 budget files, of which 32 have the columns that the mart requires, with amounts in two decimal formats.
    for n in 1..560 loop
        execute format(
            'create table raw.ejecucion_%s as select %s from generate_series(1, 20) as i', n,
            case when n <= 32 then format($columns$
                case when %1$s = 7 then '2.022' else (2015 + %1$s %% 10)::text end as ejercicio,
                'Jurisdicción ' || i as jurisdiccion,
                case when %1$s %% 2 = 0 then i + %1$s || '.234,56' else i + %1$s || '234.56' end as credito_devengado
            $columns$, n) else $columns$i::text as programa_id, 'Programa ' || i as programa_desc$columns$ end
        );
    end loop;
end $$;

-- In 3,219 of 7,635 rows, more was spent than that row's own credit. No jurisdiction overspent its year.
create table raw.credito_anual as
select
    (2020 + i % 5)::text as ejercicio, 'Jurisdicción ' || i % 23 as jurisdiccion, (1000 + i)::text as credito_vigente,
    (1000 + i + case when i <= 3219 then 200 else -300 end)::text as credito_devengado
from generate_series(1, 7635) as i;

create table raw.mediaciones as
select i::text as expediente, (date '2020-01-01' + i % 1500)::text as fecha, (array['acuerdo', 'sin acuerdo'])[1 + i % 2] as resultado
from generate_series(1, 52086) as i;

create table raw.poblacion as
select 'Provincia ' || i as provincia, (100000 + i * 7919)::text as habitantes from generate_series(1, 24) as i;

create table raw.pobreza as
select 'Región ' || i as region, (20 + i * 1.5)::text as tasa from generate_series(1, 6) as i;

analyze raw.credito_anual;

-- name: loads
select
    'presupuesto::ejecucion_' || n as resource_identity, 'raw' as schema_name, 'ejecucion_' || n as table_name,
    now() as loaded_at
from generate_series(1, 560) as n
union all select 'presupuesto::credito_anual', 'raw', 'credito_anual', now()
union all select 'justicia::mediaciones', 'raw', 'mediaciones', now()
union all select 'censo::poblacion', 'raw', 'poblacion', now() - interval '106 days'
union all select 'censo::pobreza', 'raw', 'pobreza', now();

-- name: as_found
-- dqops never leaves a counter like this. It is the state in which another builder's failed refresh left the mart.
update dqops.mart_definitions set last_row_count = 0, last_refresh_status = 'refresh_failed'
where mart_id = 'mediaciones_prejudiciales';

insert into dqops.query_analytics (relation)
select relation
from (values ('mart.presupuesto_consolidado', 67), ('mart.presupuesto_nacional_ejecutado', 31), ('mart.mediaciones_prejudiciales', 4))
    as traffic (relation, hits),
    generate_series(1, hits);
