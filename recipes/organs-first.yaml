# The first stage of the bundled `organs` model, from random weights. organs-second.yaml goes on from it.
name: organs-first
description: Soil, stem, leaf and fruit of herbaceous plants, with single leaves and fruits.
licence: CC BY 4.0
output: ../runs/organs-first

steps: 11000
batch_voxels: 9000
augmentation: {surroundings: 0.15, tray: 0.07}
precision: bfloat16
workers: 1
learning_rate: 0.002
validate_every: 500

sources:
  - name: plantnet
    train: ../data/plants/train/plantnet_*
    val: ../data/plants/val/plantnet_*
    up: "y"
    weight: 15
    credit: Scans by Conn et al. 2017; labels by Li et al. 2022 (PlantNet).
    terms: Scans CC BY 4.0; repository MIT.
  - name: trackplant
    train: ../data/plants/train/trackplant_*
    val: ../data/plants/val/trackplant_*
    up: "y"
    weight: 20
    credit: Scans by Conn et al. 2017; labels by Li et al. 2024 (TrackPlant3D).
    terms: Scans and a processed copy CC BY 4.0; none stated in the repository.
  - name: soybeanmvs
    train: ../data/plants/train/soybeanmvs_*
    val: ../data/plants/val/soybeanmvs_*
    up: "y"
    weight: 8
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
    train: ../data/simulated/train
    val: ../data/simulated/val
    up: z
    weight: 42
    credit: petiole simulate, with plant models from Helios (Bailey 2019).
    terms: Made by this project.
