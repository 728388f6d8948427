# The bundled `organs` model. docs/organs-model.md says how to fill data/ and what the result scores.
# To leave a source out, delete its entry.
name: organs
description: Soil, stem, leaf and fruit of herbaceous plants, with single leaves and fruits.
licence: CC BY 4.0
output: ../runs/organs
start_from: ../runs/organs-second/model  # From organs-second.yaml.

steps: 7000
batch_voxels: 9000  # For each of two ranks.
augmentation: {surroundings: 0.2, tray: 0.07, props: 0.5, cut: 0.07, lines: 0.05}
workers: 1
learning_rate: 0.0012
validate_every: 1000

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
    weight: 17
    credit: Scans by Conn et al. 2017; labels by Li et al. 2024 (TrackPlant3D).
    terms: Scans and a processed copy CC BY 4.0; none stated in the repository.
  - name: soybeanmvs
    train: ../data/plants/train/soybeanmvs_*
    val: ../data/plants/val/soybeanmvs_*
    up: "y"
    weight: 7
    layout:
      classes: {2: [stem, fruit], 3: leaf}  # Pods are labelled stem.
    credit: Soybean-MVS, Agriculture 13:1321, 2023.
    terms: Repository MIT.
  - name: seg4maize
    train: ../data/plants/train/seg4maize_*
    val: ../data/plants/val/seg4maize_*
    weight: 6
    credit: Miao et al. 2021 (seg4maize).
    terms: Repository GPL-3.0.
  - name: pottedmaize
    train: ../data/plants/train/pottedmaize_*
    val: ../data/plants/val/pottedmaize_*
    up: z
    weight: 3
    credit: Miao et al. 2021 (Label3DMaize).
    terms: Repository GPL-3.0.
  - name: simulated
    train: ../data/simulated/last
    val: ../data/simulated/val
    up: z
    weight: 47
    credit: petiole simulate, with plant models from Helios (Bailey 2019).
    terms: Made by this project.
  - name: fruiting
    train: ../data/simulated/fruiting
    val_share: 0.1
    up: z
    weight: 7
    credit: petiole simulate, with plant models from Helios (Bailey 2019).
    terms: Made by this project.
