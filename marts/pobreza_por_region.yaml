id: pobreza_por_region
description: Poverty rate by region (generated data)
domain: census
sql: |
  select region, tasa::numeric
  from {{ live_table('censo::pobreza') }} as pobreza
serving:
  blocked: true
  blocked_reason: The source mixes rates of households and of people.
