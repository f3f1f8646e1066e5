# The Alexandria study's best model: EfficientNet-B0 with its last fifth tuned, on the whole page.
view: {name: page, size: 224, inputs: 2}  # trained on flips, so it reads the page and its mirror image
network:
  name: backbone
  backbone: efficientnet_b0.ra_in1k
  frozen: 0.8
  pooling: mean
  dense: [256]
  dense_batch_norm: true
augmentation:
  # At this strength: ±2.5°, shifts of 5%, zoom ±5%, shear ±2°, brightness ±5%, half flipped.
  strength: 0.5
  rotation: 5
  shift: 0.1
  zoom: 0.1
  shear: 4
  brightness: 0.1
  flip: 1.0
schedule:
  steps: 3000
  batch_size: 32
  optimizer: adam
  learning_rate: 0.001
  decay: plateau
  checks: 30
  patience: 8
  label_smoothing: 0.1
  class_balance: 0
profiles:
  # A cycle is meant to be finished, so these two do not stop early.
  quick:
    schedule: {steps: 500, batch_size: 24, learning_rate: 0.002, decay: one-cycle, checks: 5, patience: null}
  sample:
    schedule: {steps: 80, batch_size: 16, learning_rate: 0.002, decay: one-cycle, checks: 4, patience: null}
