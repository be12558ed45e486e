groups:
  - name: finance
    owner: {name: Finance, email: finance@example.com}
models:
  - name: orders
    description: Paid orders, with the customer's country.
    config:
      tags: [nightly, money]
    columns:
      - name: order_id
        description: The shop's own number.
        data_tests: [unique, not_null]
      - name: customer_id
        data_tests:
          - relationships:
              arguments: {to: ref('stg_customers'), field: customer_id}
      - name: amount
        data_tests:
          - positive:
              config: {where: "country is not null"}
  - name: daily_revenue
    config:
      meta: {owner: reporting@example.com}
exposures:
  - name: revenue_dashboard
    label: Revenue
    type: dashboard
    url: https://bi.example.com/revenue
    owner: {name: Sales, email: sales@example.com}
    depends_on: ["ref('daily_revenue')"]
