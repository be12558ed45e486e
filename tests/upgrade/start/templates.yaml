templates:
  - id: parcel_code
    description: A parcel's code is P and four digits.
    slots:
      code: {type: text, names: [parcel]}
    rule: {pattern: "^P[0-9]{4}$"}
