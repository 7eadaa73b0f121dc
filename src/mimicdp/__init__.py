"""Differentially private deep learning on ICU data, from raw tables to figures."""
