apiVersion: v3.1.0
kind: DataContract
id: shop
version: 1.0.0
status: active
team: {name: sales-data}
servers:
  - {server: warehouse, type: postgres, host: localhost, port: 5432, database: warehouse, schema: shop}
customProperties:
  - {property: schedule, value: 0 6 * * *}
schema:
  - name: orders
    properties:
      - {name: email, logicalType: string, classification: restricted}
      - {name: total, logicalType: number, logicalTypeOptions: {minimum: 0}}
    quality:
      - {id: in_prose, type: text, description: Orders are entered on the day.}
