# An example contract. `dqops demo` fills its two tables with generated data, a few rows of it wrong on purpose.
apiVersion: v3.1.0
kind: DataContract
id: shop
name: Shop orders
version: 1.0.0
status: active
team:
  name: sales-data
servers:
  - {server: warehouse, type: postgres, host: localhost, port: 5432, database: warehouse, schema: shop}
customProperties:
  - {property: schedule, value: 0 6 * * *}
  - {property: timezone, value: America/Argentina/Buenos_Aires}

schema:
  - name: customers
    properties:
      - {name: customer_id, logicalType: integer, primaryKey: true}
      - name: email
        logicalType: string
        logicalTypeOptions: {format: email}
        classification: restricted # masked wherever a failing row is shown
        quality:
          - {id: most_have_email, metric: nullValues, unit: percent, mustBeLessThan: 5, severity: warning}

  - name: orders
    customProperties:
      - {property: schedule, value: 0 * * * *}
    properties:
      - {name: order_id, logicalType: integer, primaryKey: true}
      - name: customer_id
        logicalType: integer
        required: true
        relationships:
          - to: customers.customer_id
      - name: status
        logicalType: string
        quality:
          - id: known_status
            metric: invalidValues
            arguments: {validValues: [new, paid, shipped]}
            mustBe: 0
      - {name: net, logicalType: number, logicalTypeOptions: {minimum: 0}}
      - {name: tax, logicalType: number}
      - {name: total, logicalType: number}
      - {name: created_at, logicalType: timestamp, required: true}
    quality:
      - id: total_adds_up
        type: custom
        engine: dqops
        dimension: consistency
        implementation: {expect: total = net + tax}

slaProperties:
  - {property: freshness, value: 2, unit: d, element: orders.created_at}
