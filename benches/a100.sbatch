#!/usr/bin/env bash
# Measures grid scaling on one A100. Build first with `cargo build --release`, and then, from the
# top of the checkout: sbatch benches/a100.sbatch [arguments for halocline bench]
#
# Clusters name things differently: add your --partition and --account, and adjust --gres.
#SBATCH --job-name=halocline-bench
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=16
#SBATCH --gres=gpu:a100:1
#SBATCH --mem=64G
#SBATCH --time=00:45:00
set -euo pipefail

if command -v module >/dev/null; then
  module load cuda
fi

halocline=${HALOCLINE:-target/release/halocline}
"$halocline" doctor --backend gpu
"$halocline" bench --backend gpu --output "bench/${SLURM_JOB_ID:-local}" "$@"
