"""Raw MIMIC-III tables -> the benchmark's stays, labels and features."""
