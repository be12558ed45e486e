"""The mart audit: defects that can be told from the catalogs, without reading a row of any mart."""
