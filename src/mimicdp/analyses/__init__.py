"""Results that train something but are not studies. Each module has a `run`."""
