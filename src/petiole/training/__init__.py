"""From labelled clouds to a model package."""
