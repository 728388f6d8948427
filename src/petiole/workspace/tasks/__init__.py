"""What workers do. The server imports these modules too, so each task imports what is heavy itself."""
