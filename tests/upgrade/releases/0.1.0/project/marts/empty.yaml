id: empty
sql: select 1 as n
expectations: {min_rows: 2, not_null: [m]}
