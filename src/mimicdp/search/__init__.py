"""Search spaces, samplers, the study store and the study runner."""
