#!/usr/bin/env bash
# A batch as a Slurm job array, a shard for each task:
#   sbatch --array=1-8 scripts/batch.slurm FOLDER -o OUT [OPTION...]
# reprocs must be on PATH, and the nodes must share FOLDER and OUT. If tasks run out of time, submit the same
# line again: finished videos are skipped. The array must be one unbroken range.
#SBATCH --job-name=reprocs
#SBATCH --cpus-per-task=2
#SBATCH --mem=3G
set -euo pipefail

shard=$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN + 1))/$SLURM_ARRAY_TASK_COUNT
# With exec, Slurm's SIGTERM reaches reprocs, which keeps what it has done.
exec reprocs batch "$@" --shard "$shard" --threads "$SLURM_CPUS_PER_TASK"
