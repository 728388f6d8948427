# The bundled `organs` model. docs/contributing/weights.md says how to fill data/, and how to run this.
# To leave a source out, delete its entry.
name: organs
description: Soil, stem, leaf and fruit of herbaceous plants, with single leaves, fruits and plants.
licence: CC BY 4.0
output: ../runs/organs

colour: true
plants: true
steps: 4400
start_from: ../data/start
batch_voxels: 16000
echoes: 2
precision: bfloat16
augmentation: &usual
  bare: 0.07
  cut: 0.06
  detach: 0.2
  floor: 0.08
  lines: 0.05
  overhang: 0.05
  overhead: 0.08
  props: 0.5
  surroundings: 0.2
  swell: 0.12
  tray: 0.25
workers: 1
learning_rate: 0.0003
validate_every: 2000
averaged: 3200  # What counts as soil in a real rig swings from step to step.
odds: {fruit: 0.5}  # Or crumpled leaves of real cotton pass for bolls.
retained: 0.45  # With less, the validation plants score less; with more, the maize from a phone.
seed: 28

sources:
  - name: plantnet
    train: ../data/plants/train/plantnet_*
    val: ../data/plants/val/plantnet_*
    up: "y"
    weight: 56
    credit: Scans by Conn et al. 2017; labels by Li et al. 2022 (PlantNet).
    terms: Scans CC BY 4.0; repository MIT.
  - name: trackplant
    train: ../data/plants/train/trackplant_*
    val: ../data/plants/val/trackplant_*
    up: "y"
    weight: 60
    credit: Scans by Conn et al. 2017; labels by Li et al. 2024 (TrackPlant3D).
    terms: Scans and a processed copy CC BY 4.0; none stated in the repository.
  - name: soybeanmvs
    train: ../data/plants/train/soybeanmvs_*
    val: ../data/plants/val/soybeanmvs_*
    up: "y"
    weight: 24
    layout:
      classes: {2: [stem, fruit], 3: leaf}  # Pods are labelled stem.
    credit: Soybean-MVS, Agriculture 13:1321, 2023.
    terms: Repository MIT.
  - name: seg4maize
    train: ../data/plants/train/seg4maize_*
    val: ../data/plants/val/seg4maize_*
    weight: 36
    augmentation: {<<: *usual, skin: 0.65, detach: 0.35, swell: 0}
    credit: Miao et al. 2021 (seg4maize).
    terms: Repository GPL-3.0.
  - name: pottedmaize
    train: ../data/plants/train/pottedmaize_*
    val: ../data/plants/val/pottedmaize_*
    up: z
    weight: 9
    augmentation: {<<: *usual, detach: 0, swell: 0}  # Its sheaths are labelled leaf.
    credit: Miao et al. 2021 (Label3DMaize).
    terms: Repository GPL-3.0.
  - name: simulated
    simulate: {count: 335, seed: 301, exclude: &left_out [cheeseweed, cowpea, eggplant]}
    val_share: 0.02
    up: z
    weight: 46
    credit: &simulated petiole simulate, with plant models from Helios (Bailey 2019).
    terms: &ours Made by this project.
  - name: scenes
    simulate: {kind: scenes, count: 480, seed: 302, exclude: *left_out}
    val_share: 0.02
    up: z
    weight: 24
    credit: *simulated
    terms: *ours
  - name: overhead
    simulate:
      kind: scenes
      count: 260
      seed: 304
      exclude: *left_out
      sensors: [camera, gantry]
      surroundings: [single, pots, empty]
    val_share: 0.02
    up: z
    weight: 4
    credit: *simulated
    terms: *ours
  - name: simulated-trees
    simulate: {kind: trees, count: 10, seed: 303}
    val_share: 0
    are_trees: true
    up: z
    weight: 2
    layout: &trees
      classes: {1: stem, 2: leaf, 3: soil, 5: [stem, leaf]}
    credit: *simulated
    terms: *ours
  - name: weiser
    train: ../data/trees/train
    val_share: 0
    are_trees: true
    up: z
    weight: 2
    layout: *trees
    credit: Weiser et al. 2024, doi:10.11588/data/UUMEDI.
    terms: CC BY 4.0.
  - name: rigs
    simulate:
      kind: scenes
      count: 155
      seed: 307
      exclude: *left_out
      sensors: [camera]
      surroundings: [rig]
    val_share: 0.02
    up: z
    weight: 35
    credit: *simulated
    terms: *ours
  - name: houseplants
    simulate:
      kind: scenes
      count: 145
      seed: 308
      species: [shrub, palm, vine, houseplant, bush, cucumber, sunflower, currant, cabbage, tobacco]
      sensors: [camera]
      surroundings: [rig]
    val_share: 0.02
    up: z
    weight: 20
    credit: *simulated
    terms: *ours
  - name: benches
    simulate:
      kind: scenes
      count: 140
      seed: 314
      exclude: *left_out
      sensors: [camera, gantry]
      surroundings: [pots, tray]
    val_share: 0.02
    up: z
    weight: 9
    credit: *simulated
    terms: *ours
  - name: rooms
    simulate:
      kind: scenes
      count: 500
      seed: 324
      surroundings: [empty]
    val_share: 0.02
    up: z
    weight: 22
    credit: *simulated
    terms: *ours
  - name: grasses
    simulate:
      kind: scenes
      count: 155
      seed: 311
      species: [tallmaize, maizewhorl, maizeseedling, headedsorghum]
      sensors: [mesh, phone, blobby]
      surroundings: [bare]
      plants: 1
    val_share: 0.02
    up: z
    weight: 17
    augmentation: &closed {<<: *usual, skin: 0.7, detach: 0.9, swell: 0}  # These scanners hide a whorl's blades.
    credit: *simulated
    terms: *ours
  - name: mature
    simulate:
      kind: scenes
      count: 85
      seed: 312
      species: [tallmaize, earedcereal, headedsorghum, boltingarabidopsis, boltingrapeseed]
      sensors: [laser, photogrammetry, field]
      surroundings: [bare]
      plants: 1
    val_share: 0.02
    up: z
    weight: 14
    credit: *simulated
    terms: *ours
  - name: leafless
    simulate:
      kind: scenes
      count: 85
      seed: 313
      species: [baresoybean, barecotton]
      sensors: [field, photogrammetry, phone, blobby]
      surroundings: [bare]
      plants: 1
    val_share: 0.02
    up: z
    weight: 14
    credit: *simulated
    terms: *ours
  - name: cereals
    simulate:
      kind: scenes
      count: 55
      seed: 315
      species: [cereal, tuft, earedcereal]
      sensors: [gantry]
      surroundings: [single, pots]
    val_share: 0.02
    up: z
    weight: 10
    credit: *simulated
    terms: *ours
  - name: whorls
    simulate:
      kind: scenes
      count: 110
      seed: 316
      species: [maizewhorl, maizeseedling]
      sensors: [mesh, phone, blobby]
      surroundings: [bare]
      plants: 1
    val_share: 0
    up: z
    weight: 26
    augmentation: *closed
    credit: *simulated
    terms: *ours
  - name: tufts
    simulate:
      kind: scenes
      count: 110
      seed: 325
      species: [cereal, tuft, earedcereal, palm, rosette, beet, houseplant]
      sensors: [laser, gantry]
      surroundings: [bare]
      plants: 1
    val_share: 0
    up: z
    weight: 16
    augmentation: {<<: *usual, detach: 0, overhang: 0.8, overhead: 0.2, one_side: 0.4, holes: 0.4, tray: 0.05}
    credit: *simulated
    terms: *ours
  - name: rosettes
    simulate:
      kind: scenes
      count: 50
      seed: 317
      species: [arabidopsis, rosette, cabbage, beet, seedling]
      sensors: [camera, gantry]
      surroundings: [pots, tray]
    val_share: 0
    up: z
    weight: 6
    credit: *simulated
    terms: *ours
  - name: siliques
    simulate:
      kind: scenes
      count: 60
      seed: 318
      species: [boltingarabidopsis]
      sensors: [mesh, photogrammetry, laser]
      surroundings: [bare, single]
      plants: 1
    val_share: 0
    up: z
    weight: 3
    credit: *simulated
    terms: *ours
  - name: racemes
    simulate:
      kind: scenes
      count: 280
      seed: 321
      species: [raceme]
      sensors: [mesh, photogrammetry, laser, blobby]
      surroundings: [bare, single]
      plants: 1
    val_share: 0
    up: z
    weight: 16
    credit: *simulated
    terms: *ours
  - name: broadleaves
    simulate:
      kind: scenes
      count: 120
      seed: 323
      species: [vine, cucumber, currant]
      sensors: [camera]
      surroundings: [rig]
    val_share: 0
    up: z
    weight: 12
    credit: *simulated
    terms: *ours
  - name: ears
    simulate:
      kind: scenes
      count: 150
      seed: 326
      species: [tallmaize]
      sensors: [laser, photogrammetry, mesh, phone]
      surroundings: [bare]
      plants: 1
    val_share: 0
    up: z
    weight: 12
    credit: *simulated
    terms: *ours
