"""Sources -> events -> features -> Dataset."""
