"""One module for each entry of ANALYSES in config/analyses.py."""
