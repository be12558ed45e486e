source: select id, name from legacy.payees
key: id
transform: migrations.payees:transform
target: legacy.new_payees
