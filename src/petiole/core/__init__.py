"""What every step shares: clouds, classes, results, the up direction and errors."""
