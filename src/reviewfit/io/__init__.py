"""Reading files into rows: opening, format detection, the readers, joins and downloads."""
