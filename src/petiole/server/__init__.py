"""The app: a local page, and an API over a `petiole.workspace`."""
