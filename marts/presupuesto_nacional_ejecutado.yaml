# Wrong on purpose: it keeps 32 of its 560 sources, and serves its amounts and years as text.
id: presupuesto_nacional_ejecutado
description: Executed national budget (generated data)
domain: budget
sql: |
  select ejercicio, jurisdiccion, credito_devengado
  from {{ live_tables_by_pattern(
      'presupuesto::ejecucion_*',
      expected_columns=['ejercicio', 'jurisdiccion', 'credito_devengado'],
      require_all_columns=True) }} as ejecucion
refresh:
  policy: daily
