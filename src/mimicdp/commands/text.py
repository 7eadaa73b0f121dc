"""Words for the terminal."""

import math


def duration(seconds: float) -> str:
    if math.isnan(seconds):
        return "unknown"
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds:.0f} s"
