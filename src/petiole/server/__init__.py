"""The app: a local page and its API. Torch is imported only by the workers that run `tasks`."""
