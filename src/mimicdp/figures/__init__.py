"""Tidy table -> figure."""
