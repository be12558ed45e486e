resources:
  - {id: "transit::trips", location: files/trips.csv, parser: "first_line:parse", types: {passengers: integer}}
  - {id: "transit::fares", location: files/fares.csv}
  - {id: "city::permits", location: files/permits.csv, types: {Superficie: number}}
  - {id: "city::beds", location: files/beds.csv}
