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
steps: 220
batch_voxels: 10000
augmentation: {prune: 0.02, thin: 0.5, holes: 0.1, one_side: 0.03, noise: 0.12, swell: 0, strays: 0.1}
learning_rate: 0.0003
seed: 1
validate_every: 220

sources:
  - name: weiser
    train: ../data/trees/train
    val: ../data/trees/val
    weight: 38
    layout: trees
    credit: Weiser et al. 2024, doi:10.11588/data/UUMEDI.
    terms: CC BY 4.0.
  - name: simulated
    simulate: {kind: trees, count: 40, seed: 21, exclude: [palm, fanpalm, redbud, grapevine, wyevine]}
    val_share: 0.05
    weight: 24
    layout: trees
    credit: &simulated petiole simulate, with tree models from Helios (Bailey 2019) and after Weber and Penn (1995).
    terms: &ours Made by this project.
  - name: palms
    simulate: {kind: trees, count: 32, seed: 33, species: [palm, fanpalm], surroundings: [none], plants: 1}
    val_share: 0.05
    weight: 28
    layout: trees
    credit: *simulated
    terms: *ours
  - name: plots
    simulate:
      kind: trees
      count: 10
      seed: 24
      species: [spruce, fir, pine, beech, oak, maple, birch, tropical, eucalypt]
      sensors: [tripod, mobile, drone]
      surroundings: [terrain]
      plants: 3
    val_share: 0.08
    weight: 10
    layout: trees
    credit: *simulated
    terms: *ours
