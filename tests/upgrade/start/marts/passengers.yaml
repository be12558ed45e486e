id: passengers
description: Passengers on each line.
sql: select line, count(*) as days, sum(passengers) as passengers from {{ live_table('transit::trips') }} group by line
refresh: {unique_index: [line]}
expectations: {min_rows: 10, not_null: [line]}
