"""The viewer outside the app: as a script for the report, and as a page of its own for notebooks."""

import json
import re
from base64 import b64encode
from dataclasses import asdict
from importlib.resources import files
from string import Template

import numpy as np

from petiole.core.result import Segmentation
from petiole.core.surface import over_surface
from petiole.geometry.voxels import point_spacing
from petiole.io.colours import unit_colours
from petiole.report.samples import MOST_POINTS, NO_CONFIDENCE

_MODULES = ("camera", "frame", "colours", "viewer")  # Each imports only from those before it.


def viewer_script() -> str:
    """The viewer's modules as one plain script, which puts all that they export in ``WEB``."""
    source = "\n".join((files("petiole") / "web" / f"{name}.js").read_text("utf-8") for name in _MODULES)
    exported = ", ".join(re.findall(r"(?m)^export \w+ (\w+)", source))
    body = re.sub(r"(?m)^import .*;$|^export ", "", source)
    return f"const WEB = (() => {{\n{body}\nreturn {{ {exported} }};\n}})();"


def page(result: Segmentation) -> str:
    """An HTML document that needs no network, and fills its frame with a sample of a result's points."""
    result = over_surface(result)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(result.cloud.measured))[:MOST_POINTS]
    cloud = result.cloud[rows]
    xyz = cloud.true_xyz @ result.up.frame.T
    if len(xyz):
        xyz -= np.median(xyz, axis=0)
        xyz /= np.median(np.abs(xyz).max(axis=1)) or 1
    rgb = unit_colours(cloud)
    confidence = np.rint(result.confidence[rows].clip(0, 1) * (NO_CONFIDENCE - 1))
    arrays = {
        "xyz": xyz.astype("<f4"),
        "rgb": np.rint(255 * (np.zeros(0) if rgb is None else rgb)).astype("u1"),
        "labels": result.labels[rows].astype("u1"),
        "leaves": result.instances[rows].astype("<i4"),
        "plants": result.plant_ids[rows].astype("<i4"),
        "confidence": np.nan_to_num(confidence, nan=NO_CONFIDENCE).astype("u1"),
    }
    data = {
        "arrays": {name: b64encode(values.tobytes()).decode() for name, values in arrays.items()},
        "classes": list(map(asdict, result.classes)),
        "spacing": float(point_spacing(xyz)) if len(xyz) > 1 else 0.0,
    }
    template = (files("petiole.report") / "assets" / "picture.html").read_text("utf-8")
    return Template(template).substitute(
        viewer=viewer_script(), data=json.dumps(data).replace("<", "\\u003c")
    )
