id: fares
sql: select line, max(fare::numeric) as fare from {{ live_table('transit::fares') }} group by line
