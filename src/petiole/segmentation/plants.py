"""Telling herbs apart, by the network's votes and links on a grid so coarse that a crop holds many plants.

Every length is measured in radii of the plant concerned, so nothing depends on the size of the scene.
"""

from dataclasses import replace

import numpy as np

from petiole.core.up import Up
from petiole.engine.crops import nearest_crop
from petiole.engine.predictor import Predictor
from petiole.engine.views import Views
from petiole.geometry.graphs import components, group_means
from petiole.geometry.hierarchy import quick_tree
from petiole.geometry.islands import close_groups
from petiole.geometry.numbering import along_the_row, commonest, new_numbers
from petiole.geometry.pairs import near_pairs
from petiole.geometry.points import Points
from petiole.geometry.voxels import FINEST, point_spacing, rms_radius
from petiole.models.registry import find_model
from petiole.runtime.threads import without_blas_threads
from petiole.segmentation.granularity import choose_voxel
from petiole.segmentation.instances import Graph
from petiole.segmentation.merging import SQUASH, Pieces, merged
from petiole.segmentation.rows import parted_by_feet

RADIUS = 11.0  # Of a typical plant, in coarse voxels: the middle of the range that the network learnt.
FIRST_SCALE = 2.5  # A first guess at the coarse voxel, in fine ones.
LONE_RADIUS = 50.0  # In fine voxels. A wider scene is seldom one plant,
LONE_SHARE = 0.8  # and nor is one in which the network expects plants of less than this share of its radius.
TOO_CLOSE = 1.35  # Times the `RADIUS`. From closer by, the votes of a dense crown scatter.
SCALES = (1.0, 0.7)  # Of the two views, in coarse voxels. The finer one serves the smaller plants.
SAMPLE = 5000  # The voxels from which the radius is judged.
BANDWIDTH = 0.12  # Of the mean shift, in radii.
JOIN = 0.85  # The mean link at which two pieces merge without being judged.
PLAINLY_ONE = 0.98  # The mean link in a scan that needs no closer look.
SMALLEST = 12  # Nodes of a plant.
LEAFLESS = 0.25  # The least size of a leafless plant, against the usual leafy one. A loose stalk has less.
REACH = 1.5  # A scrap whose votes point further than this from every plant, in radii, belongs to none.
UNSURE = 0.08  # A plant is in doubt if this share of its links speaks against the parting.
FEWEST_POINTS = 100  # Fewer labelled points are one plant.
RESTARTED = 0.7  # If most leaves have less than this share on one plant, their ids restart in each.

Plants = tuple[np.ndarray, frozenset[int]]
"""The (S,) int32 plant of each site, in any order and with 0 for none; and those whose parting is unsure."""


def part_herbs(
    predictor: Predictor, sites: Points, stem: np.ndarray, organs: np.ndarray, up: np.ndarray
) -> Plants:
    """The plants of S sites, given in voxels, of which none is soil.

    Args:
        stem: (S,) bool.
        organs: (S,) leaves, with 0 for none. A leaf is never shared between plants.
        up: (3,) in the frame of the sites.
    """
    if len(sites) < SMALLEST:
        return np.zeros(len(sites), np.int32), frozenset()
    if "plants" not in predictor.spec.taught:
        predictor = Predictor(find_model("organs"), predictor.device)
    views = first_view(predictor, sites)
    if _may_be_one(views) and _is_one_piece(views):  # Most scans are, and are spared the rest.
        return np.ones(len(sites), np.int32), frozenset()
    graph, node_of = plant_graph(views, up)
    on_stem, leaves = group_means(stem[:, None], node_of)[:, 0] > 0.5, commonest(node_of, organs)
    piece, pieces = merged(graph, on_stem, leaves, sure_pieces(graph))
    found = _plants_among(pieces)[piece[node_of]]
    plants = with_whole_leaves(found, organs)
    # What is left of a piece whose leaves went to another plant is no plant, and follows them.
    plants = np.where(plants > 0, commonest(found, plants)[plants], 0).astype(np.int32)
    return plants, _unsure(graph, commonest(node_of, plants))


def first_view(predictor: Predictor, sites: Points) -> Views:
    """One view of the sites in coarse voxels. A single plant is the likeliest, and is tried first."""

    def seen_at(voxel: float) -> Views:
        return Views(predictor, sites.at(sites.xyz / voxel), SCALES[:1])

    finest = max(FINEST * point_spacing(sites.xyz), 0.5) / min(SCALES)
    radius = rms_radius(sites.xyz)
    if radius < LONE_RADIUS and _may_be_one(views := seen_at(max(radius / RADIUS, finest))):
        return views
    views = seen_at(voxel := _coarse_voxel(predictor, sites, finest))
    # A sample that lies within one large crown makes too little of it.
    change = views.plant_radius() / RADIUS
    return seen_at(voxel * change) if TOO_CLOSE < change < np.inf else views


def _may_be_one(views: Views) -> bool:
    return LONE_SHARE < views.plant_radius() / rms_radius(views.sites.xyz) < np.inf


def _is_one_piece(views: Views) -> bool:
    graph = Graph.of(views, views.sites.thinned(1.0)[0].xyz, "plant")
    return bool(graph.links.mean() > PLAINLY_ONE and not sure_pieces(graph).any())


def plant_graph(views: Views, up: np.ndarray) -> tuple[Graph, np.ndarray]:
    """The votes and links for plants, turned so that z is up; and the (S,) node of each site.

    It adds the other views to the `first_view`.
    """
    views.add(SCALES[1:])
    nodes, node_of = views.sites.thinned(min(SCALES))
    graph, to_upright = Graph.of(views, nodes.xyz, "plant"), Up.given(up.tolist()).frame.T
    return replace(graph, nodes=graph.nodes @ to_upright, votes=graph.votes @ to_upright), node_of


def sure_pieces(graph: Graph) -> np.ndarray:
    """(M,) pieces of the nodes, from 0, each of which plainly lies on one plant."""
    return replace(graph, votes=graph.votes * SQUASH).pieces(BANDWIDTH, JOIN)


@without_blas_threads()
def split_plants(xyz: np.ndarray, stem: np.ndarray, leaves: np.ndarray, up: Up) -> np.ndarray:
    """(N,) int32 plants, 1..P along the row, of (N, 3) points that were labelled plant elsewhere."""
    if len(xyz) < FEWEST_POINTS or not np.ptp(xyz, axis=0).any():
        return np.ones(len(xyz), np.int32)
    predictor, upright = Predictor(find_model("organs")), (xyz - xyz[0]) @ up.frame.T
    distinct = np.unique(upright, axis=0)
    sites, site_of = Points(upright / choose_voxel(predictor, distinct)).thinned(0.5)
    on_stem = group_means(stem[:, None], site_of)[:, 0] > 0.5
    blades = _distinct(sites.xyz, commonest(site_of, leaves))
    found = part_herbs(predictor, sites, on_stem, blades, np.eye(3)[2])[0]
    if not found.any():
        return np.ones(len(xyz), np.int32)
    nearest = quick_tree(sites.xyz[found > 0]).query(sites.xyz)[1]
    found = found[found > 0][nearest]  # Scraps too, as a person called them plant.
    found = _with_stems(found, sites.xyz, on_stem)
    found = parted_by_feet(sites.xyz, found, blades, on_stem, np.zeros_like(on_stem))[0]
    plants = with_whole_leaves(found[site_of], leaves)
    return new_numbers(plants, along_the_row(upright[:, :2]))[plants]


def _with_stems(plants: np.ndarray, upright: np.ndarray, stem: np.ndarray) -> np.ndarray:
    """(S,) plants, with any that has no stem joined to a neighbour, unless it stands apart."""
    group = np.unique(plants, return_inverse=True)[1]
    has_stem = np.bincount(group, stem) > 0
    if has_stem.all():
        return plants
    close = close_groups(upright * [1, 1, 0], group)
    close = close[~has_stem[close].all(axis=1)]
    # One neighbour each, or a loose leaf would join two plants.
    close = np.where(has_stem[close[:, :1]], close[:, ::-1], close)
    to_stem = has_stem[close[:, 1]]
    hosts = close[to_stem][np.unique(close[to_stem, 0], return_index=True)[1]]
    loose = close[~np.isin(close, hosts[:, 0]).any(axis=1)]
    return np.asarray(components(len(has_stem), np.vstack([hosts, loose]).T)[group] + 1)


def _distinct(xyz: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """(S,) leaves of sites, renumbered so that blades in different places differ, as ids may repeat."""
    pairs = near_pairs(quick_tree(xyz))
    touching = pairs[leaves[pairs[:, 0]] == leaves[pairs[:, 1]]]
    return np.asarray((components(len(xyz), touching.T) + 1) * (leaves > 0))


def _coarse_voxel(predictor: Predictor, sites: Points, finest: float) -> float:
    """The voxel at which a typical plant has the `RADIUS`, or as near to it as the points allow."""
    voxel = max(FIRST_SCALE, finest)
    for _ in range(3):
        voxels = sites.thinned(voxel)[0]
        middle = voxels.xyz[len(voxels) // 2]
        sample = voxels[nearest_crop(voxels.xyz, middle, SAMPLE)]
        votes = predictor.predict(sample.xyz / voxel, sample.colours).plant
        assert votes
        change = float(np.exp(np.median(votes.log_radius))) / RADIUS
        voxel = max(voxel * change, finest)
        if voxel == finest or 1 / 1.6 < change < 1.6:  # Nearer than this, the network's word can be taken.
            break
    return voxel


def _plants_among(pieces: Pieces) -> np.ndarray:
    """(G,) the plant of each piece, from 1. A scrap goes to the plant that its votes point at, or gets 0."""
    is_plant = pieces.sizes >= SMALLEST
    has_stem = pieces.stems >= SMALLEST / 3
    is_leafy = is_plant & (pieces.blades + has_stem >= 2)
    if is_leafy.any():
        # Beside those, neither a lone leaf nor a bare stalk is a plant, but a leafless one is.
        is_plant &= is_leafy | has_stem & (pieces.sizes > LEAFLESS * np.median(pieces.sizes[is_leafy]))
    elif pieces.blades.any():
        is_plant &= has_stem
    is_plant[pieces.sizes.argmax()] |= not is_plant.any()
    return _owners(pieces.votes * SQUASH, pieces.radii, is_plant)


def _owners(votes: np.ndarray, radii: np.ndarray, is_plant: np.ndarray) -> np.ndarray:
    """(G,) for each piece the plant, from 1, that its votes point at; 0 if there is none."""
    plants = np.flatnonzero(is_plant)
    distance, nearest = quick_tree(votes[plants]).query(votes, np.arange(1, min(4, len(plants)) + 1))
    in_radii = distance / radii[plants][nearest]
    best = in_radii.argmin(axis=1)
    owners = nearest[np.arange(len(votes)), best] + 1
    return np.asarray(owners * (in_radii.min(axis=1) < REACH), np.int32)


def with_whole_leaves(plants: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """(N,) plants, with each leaf given to the plant that has most of it.

    If most leaves are shared, their ids must start again in each plant, and are left alone.
    """
    on_leaf = leaves > 0
    if not on_leaf.any():
        return plants
    leaves = np.unique(leaves[on_leaf], return_inverse=True)[1]
    owners = commonest(leaves, plants[on_leaf])[leaves]
    kept_share = np.bincount(leaves, owners == plants[on_leaf]) / np.bincount(leaves)
    if np.median(kept_share) < RESTARTED:
        return plants
    whole = plants.copy()
    whole[on_leaf] = owners
    return whole


def _unsure(graph: Graph, plants: np.ndarray) -> frozenset[int]:
    """Those of the nodes' (M,) plants that many links would cut, or join to another."""
    first, second = plants[graph.pairs.T]
    against = np.where(first == second, 1 - graph.links, graph.links * (second > 0))
    doubt = np.bincount(first, against) / np.maximum(np.bincount(first), 1)
    return frozenset((np.flatnonzero(doubt[1:] > UNSURE) + 1).tolist())
