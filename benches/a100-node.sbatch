#!/usr/bin/env bash
# Measures strong and weak scaling over the A100s of one node, from one process. Build first with
# `cargo build --release`, and then, from the top of the checkout:
#   sbatch benches/a100-node.sbatch [arguments for halocline bench]
#
# Clusters name things differently: add your --partition and --account, and adjust --gres.
#SBATCH --job-name=halocline-node
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=32
#SBATCH --gres=gpu:a100:4
#SBATCH --mem=0
#SBATCH --time=00:45:00
set -euo pipefail

if command -v module >/dev/null; then
  module load cuda
fi

halocline=${HALOCLINE:-target/release/halocline}
"$halocline" doctor --backend gpu
"$halocline" compare benchmark --set 'grid.size=[64,64,64]' --devices all
"$halocline" bench --backend gpu --devices all --size 512x512x256,1024x1024x256 \
  --output "bench/${SLURM_JOB_ID:-local}" "$@"
