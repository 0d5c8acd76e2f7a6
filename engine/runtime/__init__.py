"""One step of one process, worked out in memory. Nothing here knows a database."""
