"""YAML -> frozen, validated settings -> the list of studies."""
