select id as customer_id, email, country from {{ source('webshop', 'buyers') }}
