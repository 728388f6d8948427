"""How tables and pictures show themselves in a notebook."""

from html import escape
from typing import TYPE_CHECKING, cast

import petiole

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

_PICTURE_HEIGHT = 480  # Pixels.


class Tables:
    """An object whose attributes include Polars tables."""

    def tables(self) -> dict[str, "pl.DataFrame"]:
        """Every table by its name, whether or not it has rows."""
        import polars as pl

        return {name: table for name, table in vars(self).items() if isinstance(table, pl.DataFrame)}

    def to_pandas(self) -> dict[str, "pd.DataFrame"]:
        """Every table by its name, as a pandas data frame."""
        return {name: table.to_pandas() for name, table in self.tables().items()}

    def _repr_html_(self) -> str:
        filled = {name: table for name, table in self.tables().items() if len(table)}
        return "".join(f"<h4>{name}</h4>{table._repr_html_()}" for name, table in filled.items())


class Pictured:
    """A cloud or a result."""

    def _repr_html_(self) -> str:
        # A notebook asks the object itself, so this is the one place where the core calls a higher layer.
        page = petiole.picture(cast("petiole.Cloud | petiole.Segmentation", self))
        return (  # The frame keeps the page's scripts from the notebook's.
            f'<iframe title="A point cloud" sandbox="allow-scripts" srcdoc="{escape(page)}" '
            f'style="width: 100%; height: {_PICTURE_HEIGHT}px; border: 0"></iframe>'
        )
