"""The networks. `network` defines Petiole's own once, over the few operations that each back end supplies."""
