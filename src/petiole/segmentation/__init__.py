"""From a cloud and a model to labels and leaves."""
