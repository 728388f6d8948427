# The last stage of the bundled `organs` model. docs/contributing/weights.md says how to fill data/, and what it starts from.
# To leave a source out, delete its entry.
name: organs
description: Soil, stem, leaf and fruit of herbaceous plants, with single leaves, fruits and plants.
licence: CC BY 4.0
output: ../runs/organs

colour: true
plants: true
steps: 1900
start_from: ../runs/organs-rigs
batch_voxels: 9000
echoes: 1
precision: float32
augmentation: {surroundings: 0.2, tray: 0.16, props: 0.5, cut: 0.04, lines: 0.05, swell: 0.1}
workers: 0
learning_rate: 0.0006
validate_every: 900
odds: {stem: 2}  # The best on the validation plants, where the model otherwise finds too little stem.
seed: 2

sources:
  - name: plantnet
    train: ../data/plants/train/plantnet_*
    val: ../data/plants/val/plantnet_*
    up: "y"
    weight: 13
    credit: Scans by Conn et al. 2017; labels by Li et al. 2022 (PlantNet).
    terms: Scans CC BY 4.0; repository MIT.
  - name: trackplant
    train: ../data/plants/train/trackplant_*
    val: ../data/plants/val/trackplant_*
    up: "y"
    weight: 16
    credit: Scans by Conn et al. 2017; labels by Li et al. 2024 (TrackPlant3D).
    terms: Scans and a processed copy CC BY 4.0; none stated in the repository.
  - name: soybeanmvs
    train: ../data/plants/train/soybeanmvs_*
    val: ../data/plants/val/soybeanmvs_*
    up: "y"
    weight: 5
    layout:
      classes: {2: [stem, fruit], 3: leaf}  # Pods are labelled stem.
    credit: Soybean-MVS, Agriculture 13:1321, 2023.
    terms: Repository MIT.
  - name: seg4maize
    train: ../data/plants/train/seg4maize_*
    val: ../data/plants/val/seg4maize_*
    weight: 4
    credit: Miao et al. 2021 (seg4maize).
    terms: Repository GPL-3.0.
  - name: pottedmaize
    train: ../data/plants/train/pottedmaize_*
    val: ../data/plants/val/pottedmaize_*
    up: z
    weight: 2
    credit: Miao et al. 2021 (Label3DMaize).
    terms: Repository GPL-3.0.
  - name: simulated
    simulate: {count: 110, seed: 1, exclude: &left_out [cheeseweed, cowpea, eggplant]}
    val_share: 0.02
    up: z
    weight: 7
    credit: &simulated petiole simulate, with plant models from Helios (Bailey 2019).
    terms: &ours Made by this project.
  - name: scenes
    simulate: {kind: scenes, count: 480, seed: 2, exclude: *left_out}
    val_share: 0.02
    up: z
    weight: 19
    credit: *simulated
    terms: *ours
  - name: rigs
    simulate:
      {kind: scenes, count: 260, seed: 4, exclude: *left_out, sensors: [camera, gantry], surroundings: [single, pots, empty]}
    val_share: 0.02
    up: z
    weight: 18
    credit: *simulated
    terms: *ours
  - name: mature
    simulate:
      kind: scenes
      count: 130
      seed: 5
      species: [tallmaize, earedcereal, headedsorghum, maizewhorl, boltingarabidopsis, boltingrapeseed]
      sensors: [laser, photogrammetry, phone, blobby]
      surroundings: [bare]
      plants: 1
    val_share: 0.02
    up: z
    weight: 11
    credit: *simulated
    terms: *ours
  - name: leafless
    simulate:
      kind: scenes
      count: 60
      seed: 6
      species: [baresoybean, barecotton]
      sensors: [laser, photogrammetry, phone, blobby]
      surroundings: [bare]
      plants: 1
    val_share: 0.02
    up: z
    weight: 7
    credit: *simulated
    terms: *ours
  - name: simulated-trees
    simulate: {kind: trees, count: 10, seed: 3}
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
    weight: 1
    layout: *trees
    credit: Weiser et al. 2024, doi:10.11588/data/UUMEDI.
    terms: CC BY 4.0.
