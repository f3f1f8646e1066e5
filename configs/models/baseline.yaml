# The Alexandria study's network trained from nothing, on the whole page in black and white.
view: {name: page, size: 224}
network:
  name: convnet
  blocks: [[32, 32], [64, 64], [128, 128], [256, 256]]
  pooling: mean
  dense: [256]
  dropout: 0.5
augmentation:
  # At this strength: ±20°, shifts of 15%, zoom ±20%, shear ±10°, brightness ±20%, half flipped.
  strength: 0.5
  rotation: 40
  shift: 0.3
  zoom: 0.4
  shear: 20
  brightness: 0.4
  flip: 1.0
schedule:
  steps: 6000
  batch_size: 32
  optimizer: adam
  learning_rate: 0.0003
  decay: plateau
  checks: 50
  patience: 10
  class_balance: 0
profiles:
  quick:
    network: {blocks: [[8, 8], [16, 16], [32, 32], [64, 64]], dense: [128], dropout: 0.2}
    schedule: {steps: 800, batch_size: 16, learning_rate: 0.003, decay: one-cycle, checks: 10}
  sample:
    network: {blocks: [[8, 8], [16, 16], [32, 32], [64, 64]], dense: [128], dropout: 0.2}
    schedule: {steps: 100, batch_size: 16, learning_rate: 0.003, decay: one-cycle, checks: 5}
