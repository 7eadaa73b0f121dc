"""The model that a release trains by default: every query of the data goes through the ledger."""
