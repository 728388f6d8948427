# The bundled `wood` model. docs/contributing/weights.md says how to fill data/.
name: wood
description: Wood, leaf and ground in laser scans of trees.
licence: CC BY 4.0
output: ../runs/wood

classes: {1: wood, 2: leaf}
trees: {height_voxels: 600}
architecture: {widths: [32, 64, 96, 128, 128], blocks: [1, 2, 2, 2, 1], decoder_blocks: [1, 1, 1, 0]}
geometry: {crop: 14000, radius: 12}

steps: 9000
batch_voxels: 15000
augmentation: {prune: 0.03, thin: 0.45, holes: 0.1, one_side: 0.03, noise: 0.12, swell: 0, strays: 0.1}
learning_rate: 0.0025
validate_every: 500

sources:
  - name: weiser
    train: ../data/trees/train
    val: ../data/trees/val
    weight: 35
    layout: trees
    credit: Weiser et al. 2024, doi:10.11588/data/UUMEDI.
    terms: CC BY 4.0.
  - name: simulated
    train: ../data/simulated-trees/train/*.laz
    val: ../data/simulated-trees/val/*.laz
    weight: 65
    layout: trees
    credit: petiole simulate, with tree models from Helios (Bailey 2019) and after Weber and Penn (1995).
    terms: Made by this project.
