"""The mart audit finds defects from the catalogs alone, without reading a row of any mart."""
