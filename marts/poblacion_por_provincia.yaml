id: poblacion_por_provincia
description: Population by province (generated data)
domain: census
sql: |
  select provincia, habitantes::bigint
  from {{ live_table('censo::poblacion') }} as poblacion
canonical_columns:
  - {name: provincia, type: text, description: The province's name}
  - {name: habitantes, type: bigint, description: Residents at the last census}
refresh:
  unique_index: [provincia]
expectations:
  min_rows: 12
  not_null: [habitantes]
  business_key: [provincia]
