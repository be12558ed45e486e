# The built-in rule templates. docs/suggestions.md describes the keys.
templates:

# Identifiers
- id: uuid
  description: A UUID has five groups of hexadecimal digits.
  description_es: Un UUID tiene cinco grupos de dígitos hexadecimales.
  slots:
    column: {type: text, names: [uuid, guid]}
  rule: {format: uuid}
  distinctive: true
- id: positive_id
  description: A numeric identifier is not negative.
  description_es: Un identificador numérico no es negativo.
  slots:
    column: {type: integer, names: [id, identifier, identificador]}
  rule: {minimum: 0}
- id: ulid
  description: A ULID has 26 characters of Crockford's base 32.
  description_es: Un ULID tiene 26 caracteres de la base 32 de Crockford.
  slots:
    column: {type: text, names: [ulid]}
  rule: {pattern: '^[0-7][0-9A-HJKMNP-TV-Z]{25}$'}
  distinctive: true
- id: slug
  description: A slug is lower-case words joined by hyphens.
  description_es: Un slug son palabras en minúsculas unidas por guiones.
  slots:
    column: {type: text, names: [slug, permalink]}
  rule: {pattern: '^[a-z0-9]+(-[a-z0-9]+)*$'}
- id: sha256
  description: A SHA-256 digest has 64 hexadecimal digits.
  description_es: Un resumen SHA-256 tiene 64 dígitos hexadecimales.
  slots:
    column: {type: text, names: [sha256, checksum, digest, hash]}
  rule: {pattern: '^[0-9A-Fa-f]{64}$'}
- id: md5
  description: An MD5 digest has 32 hexadecimal digits.
  description_es: Un resumen MD5 tiene 32 dígitos hexadecimales.
  slots:
    column: {type: text, names: [md5, checksum, hash, etag]}
  rule: {pattern: '^[0-9A-Fa-f]{32}$'}
- id: isbn
  description: An ISBN has 10 or 13 digits.
  description_es: Un ISBN tiene 10 o 13 dígitos.
  slots:
    column: {type: text, names: [isbn]}
  rule: {pattern: '^(97[89]-?)?([0-9]-?){9}[0-9X]$'}
- id: gtin
  description: A product barcode has 8, 12, 13 or 14 digits.
  description_es: Un código de barras tiene 8, 12, 13 o 14 dígitos.
  slots:
    column: {type: text, names: [gtin, ean, upc, barcode, codigo de barras, codigo barras]}
  rule: {pattern: '^([0-9]{8}|[0-9]{12,14})$'}
- id: vin
  description: A vehicle number has 17 characters, without I, O or Q.
  description_es: Un número de chasis tiene 17 caracteres, sin I, O ni Q.
  slots:
    column: {type: text, names: [vin, chassis, chasis, bastidor]}
  rule: {pattern: '^[A-HJ-NPR-Z0-9]{17}$'}
- id: cuit
  description: An Argentine tax number has 11 digits.
  description_es: Un CUIT o CUIL tiene 11 dígitos.
  slots:
    column: {type: text, names: [cuit, cuil]}
  rule: {pattern: '^[23][0-9]-?[0-9]{8}-?[0-9]$'}
- id: dni_argentina
  description: An Argentine identity number has 6 to 8 digits.
  description_es: Un DNI argentino tiene de 6 a 8 dígitos.
  slots:
    column: {type: text, names: [dni, documento]}
  rule: {pattern: '^[0-9]{6,8}$'}
- id: nif_spain
  description: A Spanish tax number has nine characters.
  description_es: Un NIF tiene nueve caracteres.
  slots:
    column: {type: text, names: [nif, nie, cif, dni]}
  rule: {pattern: '^[0-9A-Z][0-9]{7}[0-9A-Z]$'}
- id: rfc_mexico
  description: A Mexican tax number has letters, a date and a suffix.
  description_es: Un RFC tiene letras, una fecha y una homoclave.
  slots:
    column: {type: text, names: [rfc]}
  rule: {pattern: '^[A-ZÑ&]{3,4}[0-9]{6}[0-9A-Z]{3}$'}
- id: rut_chile
  description: A Chilean tax number ends in a check character.
  description_es: Un RUT termina en un dígito verificador.
  slots:
    column: {type: text, names: [rut]}
  rule: {pattern: '^[0-9]{1,2}\.?[0-9]{3}\.?[0-9]{3}-[0-9Kk]$'}
- id: semantic_version
  description: A version is three numbers.
  description_es: Una versión son tres números.
  slots:
    column: {type: text, names: [version, semver, release]}
  rule: {pattern: '^v?[0-9]+\.[0-9]+\.[0-9]+([-+][0-9A-Za-z.+-]+)?$'}

# Money and quantities
- id: price
  description: A price or a cost is not negative.
  description_es: Un precio o un costo no es negativo.
  slots:
    column:
      type: number
      names: [price, cost, fee, fare, msrp, rent, precio, costo, coste, tarifa, alquiler]
      unless: [change, delta, diff, difference, growth, net, adjustment, variation, cambio, diferencia, variacion,
        ajuste, log]
  rule: {minimum: 0}
- id: amount
  description: An amount of money is not negative.
  description_es: Un monto no es negativo.
  slots:
    column:
      type: number
      names: [amount, subtotal, total, revenue, sales, budget, monto, importe, ventas, presupuesto]
      unless: [change, delta, diff, difference, growth, net, adjustment, variation, cambio, diferencia, variacion,
        ajuste, log]
  rule: {minimum: 0}
- id: tax
  description: A tax or a discount is not negative.
  description_es: Un impuesto o un descuento no es negativo.
  slots:
    column:
      type: number
      names: [tax, vat, discount, tip, impuesto, iva, descuento, propina]
      unless: [change, delta, diff, difference, growth, net, adjustment, variation, cambio, diferencia, variacion,
        ajuste, log]
  rule: {minimum: 0}
- id: pay
  description: A salary is not negative.
  description_es: Un sueldo no es negativo.
  slots:
    column:
      type: number
      names: [salary, wage, pay, salario, sueldo, remuneracion]
      unless: [change, delta, diff, difference, growth, net, adjustment, variation, cambio, diferencia, variacion,
        ajuste, log]
  rule: {minimum: 0}
- id: exchange_rate
  description: An exchange rate is above zero.
  description_es: Un tipo de cambio es mayor que cero.
  slots:
    column: {type: number, names: [exchange rate, fx rate, tipo de cambio, tipo cambio, cotizacion]}
  rule: {expect: '{column} > 0'}
- id: count
  description: A count or a quantity is not negative.
  description_es: Un conteo o una cantidad no es negativo.
  slots:
    column:
      type: number
      names: [count, quantity, qty, units, stock, population, cantidad, unidades, poblacion, habitantes]
      unless: [change, delta, diff, difference, growth, net, adjustment, variation, cambio, diferencia, variacion,
        ajuste, log]
  rule: {minimum: 0}
- id: size
  description: A weight or a distance is not negative.
  description_es: Un peso o una distancia no es negativo.
  slots:
    column:
      type: number
      names: [weight, mass, length, width, distance, area, volume, peso, ancho, distancia, superficie, volumen]
      unless: [change, delta, diff, difference, growth, net, adjustment, variation, cambio, diferencia, variacion,
        ajuste, log]
  rule: {minimum: 0}
- id: duration
  description: A duration is not negative.
  description_es: Una duración no es negativa.
  slots:
    column:
      type: number
      names: [duration, elapsed, latency, seconds, duracion, latencia, segundos]
      unless: [change, delta, diff, difference, growth, net, adjustment, variation, cambio, diferencia, variacion,
        ajuste, log]
  rule: {minimum: 0}
- id: age
  description: A person's age is between 0 and 125.
  description_es: La edad de una persona está entre 0 y 125.
  slots:
    column: {type: number, names: [age, edad], unless: [days, months, dias, meses]}
  rule: {minimum: 0, maximum: 125}
- id: iban
  description: An IBAN is a country, two check digits and an account.
  description_es: Un IBAN es un país, dos dígitos de control y una cuenta.
  slots:
    column: {type: text, names: [iban, bank account, cuenta bancaria]}
  rule: {pattern: '^[A-Z]{2}[0-9]{2}( ?[0-9A-Z]){11,30}$'}
- id: bic
  description: A bank's BIC has 8 or 11 characters.
  description_es: El BIC de un banco tiene 8 u 11 caracteres.
  slots:
    column: {type: text, names: [bic, swift]}
  rule: {pattern: '^[A-Z]{6}[0-9A-Z]{2}([0-9A-Z]{3})?$'}
- id: cbu
  description: An Argentine bank key has 22 digits.
  description_es: Un CBU o CVU tiene 22 dígitos.
  slots:
    column: {type: text, names: [cbu, cvu]}
  rule: {pattern: '^[0-9]{22}$'}
- id: isin
  description: A security's ISIN has 12 characters.
  description_es: El ISIN de un valor tiene 12 caracteres.
  slots:
    column: {type: text, names: [isin]}
  rule: {pattern: '^[A-Z]{2}[0-9A-Z]{9}[0-9]$'}

# Percentages and scores
- id: percentage
  description: A percentage is between 0 and 100.
  description_es: Un porcentaje está entre 0 y 100.
  slots:
    column:
      type: number
      names: [percent, percentage, pct, perc, '%', porcentaje, porc]
      unless: [change, delta, diff, difference, growth, net, adjustment, variation, cambio, diferencia, variacion,
        ajuste, log]
  rule: {minimum: 0, maximum: 100}
- id: proportion
  description: A proportion or a probability is between 0 and 1.
  description_es: Una proporción o una probabilidad está entre 0 y 1.
  slots:
    column:
      type: number
      names: [share, fraction, proportion, probability, prob, proporcion, probabilidad, fraccion]
      unless: [change, delta, diff, difference, growth, net, adjustment, variation, cambio, diferencia, variacion,
        ajuste, log]
  rule: {minimum: 0, maximum: 1}
- id: humidity
  description: Relative humidity is between 0 and 100.
  description_es: La humedad relativa está entre 0 y 100.
  slots:
    column: {type: number, names: [humidity, humid, humedad]}
  rule: {minimum: 0, maximum: 100}
- id: stars
  description: A rating is between 0 and 5.
  description_es: Una calificación está entre 0 y 5.
  slots:
    column: {type: number, names: [rating, stars, calificacion, estrellas]}
  rule: {minimum: 0, maximum: 5}
- id: correlation
  description: A correlation is between -1 and 1.
  description_es: Una correlación está entre -1 y 1.
  slots:
    column: {type: number, names: [correlation, corr, correlacion]}
  rule: {minimum: -1, maximum: 1}
- id: flag
  description: A flag is 0 or 1.
  description_es: Un indicador es 0 o 1.
  slots:
    column: {type: integer, names: [flag, is, has, enabled, active, es, tiene, activo]}
  rule: {values: ['0', '1']}

# Dates and times
- id: recorded_in_the_past
  description: What has happened is not dated in the future.
  description_es: Lo que ya ocurrió no tiene fecha futura.
  slots:
    column:
      type: date
      names: [created, updated, modified, loaded, inserted, registered, creado, creacion, actualizado, modificado,
        alta, carga]
  rule: {not_future: true}
- id: born_in_the_past
  description: Nobody was born in the future.
  description_es: Nadie nació en el futuro.
  slots:
    column: {type: date, names: [birth, birthday, birthdate, born, dob, nacimiento]}
  rule: {not_future: true}
- id: year
  description: A year is between 1800 and 2200.
  description_es: Un año está entre 1800 y 2200.
  slots:
    column: {type: integer, names: [year, yr, año, anio, ejercicio]}
  rule: {minimum: 1800, maximum: 2200}
- id: quarter
  description: A quarter is between 1 and 4.
  description_es: Un trimestre está entre 1 y 4.
  slots:
    column: {type: integer, names: [quarter, qtr, trimestre]}
  rule: {minimum: 1, maximum: 4}
- id: month
  description: A month is between 1 and 12.
  description_es: Un mes está entre 1 y 12.
  slots:
    column: {type: integer, names: [month, mes]}
  rule: {minimum: 1, maximum: 12}
- id: week
  description: A week of the year is at most 53.
  description_es: Una semana del año es como mucho 53.
  slots:
    column: {type: integer, names: [week, semana], unless: [day, dia]}
  rule: {minimum: 0, maximum: 53}
- id: day_of_month
  description: A day of the month is between 1 and 31.
  description_es: Un día del mes está entre 1 y 31.
  slots:
    column: {type: integer, names: [day, día], unless: [week, year, semana, año]}
  rule: {minimum: 1, maximum: 31}
- id: day_of_week
  description: A day of the week is between 0 and 7.
  description_es: Un día de la semana está entre 0 y 7.
  slots:
    column: {type: integer, names: [weekday, dow, day of week, dia semana, dia de la semana]}
  rule: {minimum: 0, maximum: 7}
- id: hour
  description: An hour is between 0 and 24.
  description_es: Una hora está entre 0 y 24.
  slots:
    column: {type: integer, names: [hour, hora]}
  rule: {minimum: 0, maximum: 24}
- id: minute
  description: A minute is between 0 and 59.
  description_es: Un minuto está entre 0 y 59.
  slots:
    column: {type: integer, names: [minute, minuto]}
  rule: {minimum: 0, maximum: 59}
- id: iso_date
  description: A date kept as text is written YYYY-MM-DD.
  description_es: Una fecha guardada como texto se escribe AAAA-MM-DD.
  slots:
    column: {type: text, names: [date, fecha]}
  rule: {pattern: '^[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'}
  distinctive: true
- id: clock_time
  description: A time kept as text is written HH:MM.
  description_es: Una hora guardada como texto se escribe HH:MM.
  slots:
    column: {type: text, names: [time, hora, horario]}
  rule: {pattern: '^([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9])?$'}
- id: time_zone
  description: A time zone has an IANA name.
  description_es: Una zona horaria tiene un nombre de IANA.
  slots:
    column: {type: text, names: [timezone, time zone, tz, tzone, zona horaria, huso]}
  rule: {pattern: '^(UTC|[A-Z][A-Za-z]+(/[0-9A-Za-z_+-]+){1,2})$'}

# Standard codes
- id: country_alpha2
  description: A country is an ISO 3166-1 code of two letters, or XK for Kosovo.
  description_es: Un país es un código ISO 3166-1 de dos letras, o XK para Kosovo.
  slots:
    column: {type: text, names: [country, nationality, país, nacionalidad, countrycode, iso2]}
  rule:
    values:
      [AD, AE, AF, AG, AI, AL, AM, AO, AQ, AR, AS, AT, AU, AW, AX, AZ, BA, BB, BD, BE, BF, BG, BH, BI, BJ, BL, BM, BN,
       BO, BQ, BR, BS, BT, BV, BW, BY, BZ, CA, CC, CD, CF, CG, CH, CI, CK, CL, CM, CN, CO, CR, CU, CV, CW, CX, CY, CZ,
       DE, DJ, DK, DM, DO, DZ, EC, EE, EG, EH, ER, ES, ET, FI, FJ, FK, FM, FO, FR, GA, GB, GD, GE, GF, GG, GH, GI, GL,
       GM, GN, GP, GQ, GR, GS, GT, GU, GW, GY, HK, HM, HN, HR, HT, HU, ID, IE, IL, IM, IN, IO, IQ, IR, IS, IT, JE, JM,
       JO, JP, KE, KG, KH, KI, KM, KN, KP, KR, KW, KY, KZ, LA, LB, LC, LI, LK, LR, LS, LT, LU, LV, LY, MA, MC, MD, ME,
       MF, MG, MH, MK, ML, MM, MN, MO, MP, MQ, MR, MS, MT, MU, MV, MW, MX, MY, MZ, NA, NC, NE, NF, NG, NI, NL, 'NO',
       NP, NR, NU, NZ, OM, PA, PE, PF, PG, PH, PK, PL, PM, PN, PR, PS, PT, PW, PY, QA, RE, RO, RS, RU, RW, SA, SB, SC,
       SD, SE, SG, SH, SI, SJ, SK, SL, SM, SN, SO, SR, SS, ST, SV, SX, SY, SZ, TC, TD, TF, TG, TH, TJ, TK, TL, TM, TN,
       TO, TR, TT, TV, TW, TZ, UA, UG, UM, US, UY, UZ, VA, VC, VE, VG, VI, VN, VU, WF, WS, XK, YE, YT, ZA, ZM, ZW]
- id: country_alpha3
  description: A country is an ISO 3166-1 code of three letters, or XKX for Kosovo.
  description_es: Un país es un código ISO 3166-1 de tres letras, o XKX para Kosovo.
  slots:
    column: {type: text, names: [country, nationality, país, nacionalidad, countrycode, iso3]}
  rule:
    values:
      [ABW, AFG, AGO, AIA, ALA, ALB, AND, ARE, ARG, ARM, ASM, ATA, ATF, ATG, AUS, AUT, AZE, BDI, BEL, BEN, BES, BFA,
       BGD, BGR, BHR, BHS, BIH, BLM, BLR, BLZ, BMU, BOL, BRA, BRB, BRN, BTN, BVT, BWA, CAF, CAN, CCK, CHE, CHL, CHN,
       CIV, CMR, COD, COG, COK, COL, COM, CPV, CRI, CUB, CUW, CXR, CYM, CYP, CZE, DEU, DJI, DMA, DNK, DOM, DZA, ECU,
       EGY, ERI, ESH, ESP, EST, ETH, FIN, FJI, FLK, FRA, FRO, FSM, GAB, GBR, GEO, GGY, GHA, GIB, GIN, GLP, GMB, GNB,
       GNQ, GRC, GRD, GRL, GTM, GUF, GUM, GUY, HKG, HMD, HND, HRV, HTI, HUN, IDN, IMN, IND, IOT, IRL, IRN, IRQ, ISL,
       ISR, ITA, JAM, JEY, JOR, JPN, KAZ, KEN, KGZ, KHM, KIR, KNA, KOR, KWT, LAO, LBN, LBR, LBY, LCA, LIE, LKA, LSO,
       LTU, LUX, LVA, MAC, MAF, MAR, MCO, MDA, MDG, MDV, MEX, MHL, MKD, MLI, MLT, MMR, MNE, MNG, MNP, MOZ, MRT, MSR,
       MTQ, MUS, MWI, MYS, MYT, NAM, NCL, NER, NFK, NGA, NIC, NIU, NLD, NOR, NPL, NRU, NZL, OMN, PAK, PAN, PCN, PER,
       PHL, PLW, PNG, POL, PRI, PRK, PRT, PRY, PSE, PYF, QAT, REU, ROU, RUS, RWA, SAU, SDN, SEN, SGP, SGS, SHN, SJM,
       SLB, SLE, SLV, SMR, SOM, SPM, SRB, SSD, STP, SUR, SVK, SVN, SWE, SWZ, SXM, SYC, SYR, TCA, TCD, TGO, THA, TJK,
       TKL, TKM, TLS, TON, TTO, TUN, TUR, TUV, TWN, TZA, UGA, UKR, UMI, URY, USA, UZB, VAT, VCT, VEN, VGB, VIR, VNM,
       VUT, WLF, WSM, XKX, YEM, ZAF, ZMB, ZWE]
- id: subdivision
  description: A region is written as in ISO 3166-2.
  description_es: Una región se escribe como en ISO 3166-2.
  slots:
    column: {type: text, names: [subdivision, region, province, state, provincia]}
  rule: {pattern: '^[A-Z]{2}-[0-9A-Z]{1,3}$'}
- id: currency
  description: A currency is three capitals, as in ISO 4217.
  description_es: Una moneda son tres mayúsculas, como en ISO 4217.
  slots:
    column: {type: text, names: [currency, ccy, moneda, divisa]}
  rule: {pattern: '^[A-Z]{3}$'}
- id: language
  description: A language is an ISO 639 code, with or without a region.
  description_es: Un idioma es un código ISO 639, con o sin región.
  slots:
    column: {type: text, names: [language, lang, locale, idioma]}
  rule: {pattern: '^[a-z]{2,3}([-_][0-9A-Za-z]{2,4}){0,2}$'}
- id: iata_airport
  description: An airport's IATA code is three capitals.
  description_es: El código IATA de un aeropuerto son tres mayúsculas.
  slots:
    column: {type: text, names: [iata, airport, aeropuerto]}
  rule: {pattern: '^[A-Z]{3}$'}
- id: icd10
  description: A diagnosis is an ICD-10 code.
  description_es: Un diagnóstico es un código CIE-10.
  slots:
    column: {type: text, names: [icd, diagnosis, cie, diagnóstico]}
  rule: {pattern: '^[A-Z][0-9][0-9A-Z](\.?[0-9A-Z]{1,4})?$'}
- id: http_status
  description: An HTTP status is between 100 and 599.
  description_es: Un estado HTTP está entre 100 y 599.
  slots:
    column: {type: integer, names: [http status, status code, response code, codigo http]}
  rule: {minimum: 100, maximum: 599}
- id: media_type
  description: A media type is a type and a subtype.
  description_es: Un tipo de medio es un tipo y un subtipo.
  slots:
    column: {type: text, names: [mime, mimetype, content type, media type, tipo de contenido]}
  rule: {pattern: '^[a-z]+/[0-9A-Za-z.+_-]+(;.*)?$'}
- id: hex_colour
  description: A colour is a hash sign and hexadecimal digits.
  description_es: Un color es un numeral y dígitos hexadecimales.
  slots:
    column: {type: text, names: [color, colour, hex]}
  rule: {pattern: '^#([0-9A-Fa-f]{3}){1,2}$'}
  distinctive: true

# Contact fields and addresses
- id: email
  description: An email address has a name, an at sign and a domain.
  description_es: Un correo tiene un nombre, una arroba y un dominio.
  slots:
    column: {type: text, names: [email, e mail, mail, correo]}
  rule: {format: email}
  distinctive: true
- id: phone
  description: A phone number has 6 to 15 digits.
  description_es: Un teléfono tiene de 6 a 15 dígitos.
  slots:
    column: {type: text, names: [phone, telephone, mobile, fax, tel, teléfono, celular, móvil]}
  rule: {pattern: '^\+?([ ().-]*[0-9]){6,15}$'}
- id: url
  description: A web address starts with http or https.
  description_es: Una dirección web empieza por http o https.
  slots:
    column: {type: text, names: [url, website, link, homepage, enlace, sitio web]}
  rule: {pattern: '^https?://\S+$'}
  distinctive: true
- id: hostname
  description: A host name is labels joined by dots.
  description_es: Un nombre de host son etiquetas unidas por puntos.
  slots:
    column: {type: text, names: [host, hostname, domain, dominio, servidor]}
  rule: {format: hostname}
- id: ipv4
  description: An IPv4 address is four numbers up to 255.
  description_es: Una dirección IPv4 son cuatro números de hasta 255.
  slots:
    column: {type: text, names: [ip, ipv4, ip address, direccion ip]}
  rule: {format: ipv4}
  distinctive: true
- id: mac_address
  description: A MAC address is six pairs of hexadecimal digits.
  description_es: Una dirección MAC son seis pares de dígitos hexadecimales.
  slots:
    column: {type: text, names: [mac, mac address, direccion mac]}
  rule: {pattern: '^[0-9A-Fa-f]{2}([:-][0-9A-Fa-f]{2}){5}$'}
  distinctive: true
- id: port
  description: A network port is at most 65535.
  description_es: Un puerto de red es como mucho 65535.
  slots:
    column: {type: integer, names: [port, puerto], unless: [id, code, codigo]}
  rule: {minimum: 0, maximum: 65535}
- id: postal_code_five_digits
  description: A postal code has five digits, and may have four more.
  description_es: Un código postal tiene cinco dígitos, y puede tener cuatro más.
  slots:
    column: {type: text, names: [zip, zipcode, postal, postcode, código postal, cp]}
  rule: {pattern: '^[0-9]{5}(-[0-9]{4})?$'}
- id: postal_code_argentina
  description: An Argentine postal code has four digits, alone or among letters.
  description_es: Un código postal argentino tiene cuatro dígitos, solos o entre letras.
  slots:
    column: {type: text, names: [código postal, cp, cpa]}
  rule: {pattern: '^([0-9]{4}|[A-Z][0-9]{4}([A-Z]{3})?)$'}
- id: trimmed_name
  description: A name has no space at either end.
  description_es: Un nombre no tiene espacios en los extremos.
  slots:
    column: {type: text, names: [name, surname, city, nombre, apellido, ciudad, localidad]}
  rule: {expect: '{column} = btrim({column})'}

# Coordinates
- id: latitude
  description: A latitude is between -90 and 90.
  description_es: Una latitud está entre -90 y 90.
  slots:
    column: {type: number, names: [latitude, lat, latitud]}
  rule: {minimum: -90, maximum: 90}
- id: longitude
  description: A longitude is between -180 and 180.
  description_es: Una longitud está entre -180 y 180.
  slots:
    column: {type: number, names: [longitude, lon, lng, long, longitud]}
  rule: {minimum: -180, maximum: 180}
- id: bearing
  description: A direction is between 0 and 360 degrees.
  description_es: Una dirección está entre 0 y 360 grados.
  slots:
    column: {type: number, names: [bearing, heading, azimuth, wind dir, wind direction, rumbo, azimut]}
  rule: {minimum: 0, maximum: 360}
- id: located
  description: A position has both coordinates or neither, and is not 0, 0.
  description_es: Una posición tiene ambas coordenadas o ninguna, y no es 0, 0.
  slots:
    latitude: {type: number, names: [latitude, lat, latitud]}
    longitude: {type: number, names: [longitude, lon, lng, long, longitud]}
  rule:
    expect: ({latitude} is null) = ({longitude} is null) and not ({latitude} = 0 and {longitude} = 0)
  paired: true

# Across columns
- id: ends_after_start
  description: A period does not end before it starts.
  description_es: Un período no termina antes de empezar.
  slots:
    start: {type: date, names: [start, started, starts, begin, from, inicio, desde]}
    end: {type: date, names: [end, ended, ends, finish, finished, to, until, fin, hasta]}
  rule: {expect: '{end} >= {start}'}
  paired: true
- id: updated_after_creation
  description: A row is not changed before it is created.
  description_es: Una fila no se modifica antes de crearse.
  slots:
    created: {type: date, names: [created, inserted, creado, creación, alta]}
    updated: {type: date, names: [updated, modified, deleted, actualizado, modificado, modificación, baja]}
  rule: {expect: '{updated} >= {created}'}
- id: shipped_after_order
  description: An order is not shipped before it is placed.
  description_es: Un pedido no se envía antes de hacerse.
  slots:
    ordered: {type: date, names: [ordered, order date, created, placed, pedido, compra]}
    shipped: {type: date, names: [shipped, ship date, dispatched, envío, despacho]}
  rule: {expect: '{shipped} >= {ordered}'}
- id: delivered_after_shipping
  description: A parcel does not arrive before it leaves.
  description_es: Un paquete no llega antes de salir.
  slots:
    shipped: {type: date, names: [shipped, ship date, dispatched, envío, despacho]}
    delivered: {type: date, names: [delivered, delivery, received, entrega, recepción]}
  rule: {expect: '{delivered} >= {shipped}'}
- id: due_after_issue
  description: A document is not due before it is issued.
  description_es: Un documento no vence antes de emitirse.
  slots:
    issued: {type: date, names: [issued, issue date, invoice date, emisión]}
    due: {type: date, names: [due, expires, expiry, expiration, vencimiento]}
  rule: {expect: '{due} >= {issued}'}
- id: maximum_above_minimum
  description: A maximum is not below its minimum.
  description_es: Un máximo no es menor que su mínimo.
  slots:
    minimum: {type: number, names: [min, minimum, low, lower, mínimo, mínima]}
    maximum: {type: number, names: [max, maximum, high, upper, máximo, máxima]}
  rule: {expect: '{maximum} >= {minimum}'}
  paired: true
- id: gross_above_net
  description: A gross amount is not below the net.
  description_es: Un monto bruto no es menor que el neto.
  slots:
    net: {type: number, names: [net, neto]}
    gross: {type: number, names: [gross, bruto]}
  rule: {expect: '{gross} >= {net}'}
  paired: true
- id: spent_within_budget
  description: No more is spent than was budgeted.
  description_es: No se gasta más de lo presupuestado.
  slots:
    budget: {type: number, names: [budget, budgeted, presupuesto, vigente]}
    spent: {type: number, names: [spent, executed, ejecutado, devengado]}
  rule: {expect: '{budget} >= {spent}'}
- id: amount_has_currency
  description: An amount comes with its currency.
  description_es: Un monto viene con su moneda.
  slots:
    amount: {type: number, names: [amount, monto, importe]}
    currency: {type: text, names: [currency, ccy, moneda, divisa]}
  rule: {expect: '{amount} is null or {currency} is not null'}
