"""What a training may do, and what it costs in epsilon."""
