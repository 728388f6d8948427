"""``petiole photos``."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from petiole.cli import options

Folders = Annotated[
    list[Path],
    Argument(
        metavar="DIR|VIDEO...", help="For each plant, a folder of photos, a COLMAP workspace or a video."
    ),
]
Method = Annotated[
    Literal["default", "paper"],
    Option("--method", help="Petiole's own method, or Segment Any Leaf 3D as published, which is slower."),
]
MarkerSize = Annotated[
    float | None,
    Option("--marker-size", metavar="SIZE", help="The side of a printed ArUco marker's black square."),
]
Units = Annotated[
    Literal["m", "cm", "mm", "ft"] | None, Option("--units", help="The unit of SIZE, and so of plant.ply.")
]
Crop = Annotated[
    str | None,
    Option("--crop", metavar="X0,Y0,Z0,X1,Y1,Z1", help="The plant is all that is in this box of plant.ply."),
]
Sam = Annotated[
    str | None,
    Option(
        "--sam",
        metavar="NAME|PATH",
        help="SAM, SAM 2 or HQ-SAM, by Hub name or folder. By default SAM 2.1 tiny.",
    ),
]


def photos(
    folders: Folders,
    output: options.OutputFolder,
    method: Method = "default",
    circle_diameter: options.CircleDiameter = None,
    circle: options.Circle = None,
    marker_size: MarkerSize = None,
    units: Units = None,
    crop: Crop = None,
    sam: Sam = None,
    metadata: options.Metadata = None,
    device: options.Device = "auto",
    scheduler: options.Scheduler = None,
) -> None:
    """Reconstruct a plant from photos or a video, and number and measure its leaves.

    \b
    Examples:
      petiole photos plant7/ -o out
      petiole photos walkaround.mp4 -o out
      petiole photos pots/*/ -o out --circle turntable --circle-diameter 250 --units mm

    Writes plant.ply, in a sub-folder for each of several plants, and plants.csv, leaves.csv and
    report.html. A run that was stopped resumes where it was.
    """
    from petiole.cli.batches import telling
    from petiole.photos.workflow import process_photos

    with telling("Reconstructing", "--units with --circle-diameter or --marker-size") as listener:
        process_photos(
            folders,
            output,
            method=method,
            circle_diameter=circle_diameter,
            circle=circle,
            marker_size=marker_size,
            units=units,
            crop=crop,
            sam=sam,
            device=device,
            metadata=metadata,
            scheduler=scheduler,
            listener=listener,
        )
