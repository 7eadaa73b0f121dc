"""Raw MIMIC-III or MIMIC-IV tables -> the benchmark's stays, labels and features."""
