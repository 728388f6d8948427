#!/bin/bash
# Train on two nodes of four GPUs: sbatch recipes/slurm/train.sbatch my-plants.yaml
# Activate Petiole's environment first. Submit it again to go on from the checkpoint.
#SBATCH --job-name=petiole-train
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=32
#SBATCH --mem=128G
#SBATCH --time=04:00:00
set -euo pipefail

first_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)

# Training stops after 210 minutes, which leaves time to prepare the clouds and to save.
srun --cpus-per-task "$SLURM_CPUS_PER_TASK" torchrun \
    --nnodes "$SLURM_JOB_NUM_NODES" --nproc-per-node gpu \
    --rdzv-backend c10d --rdzv-id "$SLURM_JOB_ID" --rdzv-endpoint "$first_node:$((20000 + SLURM_JOB_ID % 10000))" \
    -m petiole train "$1" --stop-after 210
