# Wrong on purpose: its WHERE drops 42% of the source rows before they are added up.
id: presupuesto_consolidado
description: Budget by year and jurisdiction (generated data)
domain: budget
sql: |
  select
      ejercicio::integer,
      jurisdiccion,
      sum(credito_vigente::numeric) as credito_vigente,
      sum(credito_devengado::numeric) as credito_devengado
  from {{ live_table('presupuesto::credito_anual') }} as credito
  where credito_devengado::numeric <= credito_vigente::numeric
  group by 1, 2
refresh:
  policy: daily
  unique_index: [ejercicio, jurisdiccion]
