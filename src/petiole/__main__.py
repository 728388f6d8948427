"""``python -m petiole``."""

import sys

from petiole.cli import main

sys.exit(main())
