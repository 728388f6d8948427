"""Model packages and where they are kept."""
