"""Fitting a Transform through the ledger: counts, categories and scales, each with noise."""
