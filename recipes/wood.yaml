# The last stage of the `wood` model. docs/contributing/weights.md says how to fill data/.
name: wood
description: Wood, leaf and ground in laser scans of trees.
licence: CC BY 4.0
output: ../runs/wood

classes: {1: wood, 2: leaf}
trees: {height_voxels: 600}
architecture: {widths: [32, 64, 96, 128, 128], blocks: [1, 2, 2, 2, 1], decoder_blocks: [1, 1, 1, 0]}
geometry: {crop: 14000, radius: 12}

start_from: wood
steps: 900
batch_voxels: 15000
augmentation: {prune: 0.03, thin: 0.45, holes: 0.1, one_side: 0.03, noise: 0.12, swell: 0, strays: 0.1}
learning_rate: 0.0005
validate_every: 450

sources:
  - name: weiser
    train: ../data/trees/train
    val: ../data/trees/val
    weight: 35
    layout: trees
    credit: Weiser et al. 2024, doi:10.11588/data/UUMEDI.
    terms: CC BY 4.0.
  - name: simulated
    simulate: {kind: trees, count: 44, seed: 11, exclude: [palm, fanpalm, redbud, grapevine, wyevine]}
    val_share: 0.06
    weight: 32
    layout: trees
    credit: &simulated petiole simulate, with tree models from Helios (Bailey 2019) and after Weber and Penn (1995).
    terms: &ours Made by this project.
  - name: palms
    simulate: {kind: trees, count: 24, seed: 13, species: [palm, fanpalm], sensors: [tripod, mobile], plants: 1}
    val_share: 0.08
    weight: 11
    layout: trees
    credit: *simulated
    terms: *ours
  - name: plots
    simulate:
      kind: trees
      count: 18
      seed: 14
      species: [spruce, fir, pine, beech, oak, maple, birch, tropical, eucalypt]
      sensors: [tripod, mobile, drone]
      surroundings: [terrain]
      plants: 3
    val_share: 0.1
    weight: 22
    layout: trees
    credit: *simulated
    terms: *ours
