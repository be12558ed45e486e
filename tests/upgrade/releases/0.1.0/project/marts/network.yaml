id: network
sql: select max(days) as days from {{ ref('passengers') }}
