"""The one Model: how it is released, saved, loaded and described, and how it scores new rows."""
