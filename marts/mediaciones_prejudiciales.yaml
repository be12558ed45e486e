# The SQL is right. The demo leaves this mart's row counter at zero, which hides it from discovery.
id: mediaciones_prejudiciales
description: Pre-trial mediations (generated data)
domain: justice
sql: |
  select expediente, fecha::date, resultado
  from {{ live_table('justicia::mediaciones') }} as mediaciones
refresh:
  policy: manual
