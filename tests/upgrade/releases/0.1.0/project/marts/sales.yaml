id: sales
sql: select status, sum(total) as total from shop.orders group by status
serving: {blocked: true, blocked_reason: Refunds are counted as sales.}
