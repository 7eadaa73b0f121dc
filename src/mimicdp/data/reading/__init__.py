"""Reading tables: `sniffing` finds a file's dialect, and `lines` then reads each row alone.

A table that fits in memory becomes a `Sheet`. A larger one is streamed by `query`.
"""
