"""The sources other than raw MIMIC tables, a module each."""
