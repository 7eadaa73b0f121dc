"""The sources other than raw MIMIC-III tables, a module each."""
