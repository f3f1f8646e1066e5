# The Alexandria study's best model: EfficientNet-B0 with its last fifth tuned, on the whole page.
view: {name: page, size: 224}
network:
  name: backbone
  backbone: efficientnet_b0.ra_in1k
  frozen: 0.8
  pooling: mean
  dense: [256]
  dense_batch_norm: true
augmentation:
  # At this strength: ±5°, shifts of 5%, zoom ±10%, shear ±3°, brightness ±10%, a quarter flipped.
  strength: 0.25
  rotation: 20
  shift: 0.2
  zoom: 0.4
  shear: 12
  brightness: 0.4
  flip: 1.0
schedule:
  steps: 3000
  batch_size: 32
  optimizer: adam
  learning_rate: 0.001
  decay: plateau
  checks: 30
  patience: 8
  class_balance: 0
profiles:
  quick:
    schedule: {steps: 500, batch_size: 16, learning_rate: 0.002, decay: one-cycle, checks: 8}
  sample:
    schedule: {steps: 80, batch_size: 16, learning_rate: 0.002, decay: one-cycle, checks: 4}
