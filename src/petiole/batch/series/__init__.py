"""An experiment into a results folder: an ordinary batch, and then the links and the files of its growth."""
