"""From files to rows: opening, detecting, a reader for each format, joins and downloads."""
