description: Moves invented audit reports out of a legacy schema. audits.sql makes the tables.
source: |
  select report.*, auditee.name, auditee.state
  from legacy.reports as report
  join legacy.auditees as auditee using (dbkey)
key: [audit_year, dbkey]
# Run it, read `dqops ledger failures`, change this to second_iteration, and run it again.
transform: migrations.audits:first_iteration
target: modern.audits
batch_size: 100
