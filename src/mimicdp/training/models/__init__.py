"""One module for each entry of MODELS in config/models.py."""
