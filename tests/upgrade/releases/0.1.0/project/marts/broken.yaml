id: broken
sql: select no_such_column from shop.orders
