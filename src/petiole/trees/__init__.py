"""Wood, leaf and ground in laser scans of trees."""
