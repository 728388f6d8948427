"""How work is shared out and kept: threads, worker processes and the store."""
