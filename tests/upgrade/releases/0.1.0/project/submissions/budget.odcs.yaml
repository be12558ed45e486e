# An example submission type: an agency sends its accounts, and the spending lines that make them up.
# The files in budget/ are made up. lines.csv has mistakes on purpose, and lines_corrected.csv has none.
apiVersion: v3.1.0
kind: DataContract
id: budget
name: Quarterly budget execution
version: 1.0.0
status: active

schema:
  - name: accounts
    properties:
      - name: account
        logicalType: string
        primaryKey: true
        logicalTypeOptions: {pattern: "^[0-9]{4}$"}
        customProperties:
          - {property: zeroPad, value: 4} # spreadsheets drop leading zeros
          - {property: aliases, value: [account code, cuenta]}
      - {name: title, logicalType: string, required: true, logicalTypeOptions: {maxLength: 40}}
      - {name: appropriated, logicalType: number, required: true, logicalTypeOptions: {minimum: 0}}
      - {name: spent, logicalType: number, required: true}
      - {name: balance, logicalType: number, required: true}
    quality:
      - id: A1
        description: The balance must be what was appropriated less what was spent.
        type: custom
        engine: dqops
        implementation:
          failing_rows: |
            select row_number, balance,
                appropriated - spent as expected_value, balance - (appropriated - spent) as difference
            from {object}
            where balance <> appropriated - spent
      - id: X1
        description: What an account has spent should be the sum of its lines.
        severity: warning
        type: custom
        engine: dqops
        implementation:
          failing_rows: |
            select a.row_number, a.spent,
                coalesce(sum(l.amount), 0) as expected_value, a.spent - coalesce(sum(l.amount), 0) as difference
            from {accounts} as a
            left join {lines} as l using (account)
            group by a.row_number, a.spent
            having a.spent <> coalesce(sum(l.amount), 0)

  - name: lines
    properties:
      - {name: line, logicalType: integer, primaryKey: true}
      - name: account
        logicalType: string
        required: true
        customProperties:
          - {property: zeroPad, value: 4}
        relationships:
          - to: accounts.account
      - {name: paid_on, logicalType: date, required: true}
      - {name: payee, logicalType: string, required: true, logicalTypeOptions: {maxLength: 40}}
      - name: kind
        logicalType: string
        required: true
        quality:
          - id: L1
            description: The kind must be goods, services, grant or refund.
            metric: invalidValues
            arguments: {validValues: [goods, services, grant, refund]}
            mustBe: 0
      - {name: amount, logicalType: number, required: true}
    quality:
      - id: L2
        description: Only a refund may have a negative amount.
        type: custom
        engine: dqops
        implementation: {expect: amount >= 0 or kind = 'refund'}
