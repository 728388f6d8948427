"""How tables and pictures show themselves in a notebook."""

from collections.abc import Callable
from html import escape
from typing import TYPE_CHECKING, Any, ClassVar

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
    """A cloud or a result.

    Attributes:
        as_page: Draws one as a page of HTML. The core cannot draw, so the package's root supplies this.
    """

    as_page: ClassVar[Callable[[Any], str]]

    def _repr_html_(self) -> str:
        page = Pictured.as_page(self)
        return (  # The frame keeps the page's scripts from the notebook's.
            f'<iframe title="A point cloud" sandbox="allow-scripts" srcdoc="{escape(page)}" '
            f'style="width: 100%; height: {_PICTURE_HEIGHT}px; border: 0"></iframe>'
        )
