"""A seeded, invented hospital in the raw formats of MIMIC-III."""
