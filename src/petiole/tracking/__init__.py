"""Plants and leaves followed from scan to scan."""
