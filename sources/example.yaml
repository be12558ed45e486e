# Resources that the ingest stage loads. docs/intake.md lists every key.
resources:
  - id: example::payments
    description: Invented payments, saved as a spreadsheet in Spanish saves them.
    location: sources/files/payments.csv # or https://..., or s3://bucket/key
    types:
      Fecha: date
      Importe: number
