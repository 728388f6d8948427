"""The API. A route only parses, calls the workspace or queues a task, and answers."""
