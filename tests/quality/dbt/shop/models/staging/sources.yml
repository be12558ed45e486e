sources:
  - name: webshop
    schema: shop
    config:
      meta: {owner: platform@example.com}
      tags: [raw]
    tables:
      - name: orders
        description: One row for each order, as the loader copies it.
        config:
          loaded_at_field: synced_at
          freshness:
            warn_after: {count: 12, period: hour}
            error_after: {count: 2, period: day}
        columns:
          - name: id
            data_tests: [unique]
      - name: buyers
        identifier: customers
models:
  - name: stg_orders
    columns:
      - name: order_id
        data_tests: [not_null]
      - name: status
        data_tests:
          - accepted_values:
              arguments: {values: [paid, refunded]}
              config: {severity: warn}
