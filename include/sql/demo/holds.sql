-- name: served
select sum(sales) as sales, sum(amount) as amount from mart.sales_by_store;
