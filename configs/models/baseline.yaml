# The Alexandria study's network trained from nothing, on the whole page in black and white.
view: {name: page, size: 224}
network:
  name: convnet
  blocks: [[32, 32], [64, 64], [128, 128], [256, 256]]
  pooling: flatten
  dense: [256]
  dropout: 0.5
augmentation:
  # At this strength: ±15°, shifts of 10%, zoom ±15%, shear ±10°, brightness ±15%, half flipped.
  strength: 0.5
  rotation: 30
  shift: 0.2
  zoom: 0.3
  shear: 20
  brightness: 0.3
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
    view: {size: 112}
    network: {blocks: [[16, 16], [16, 16], [32, 32], [64, 64]], dense: [128], dropout: 0.2}
    schedule: {steps: 1400, batch_size: 16, learning_rate: 0.0015, decay: one-cycle, checks: 10}
  sample:
    view: {size: 112}
    network: {blocks: [[16, 16], [16, 16], [32, 32], [64, 64]], dense: [128], dropout: 0.2}
    schedule: {steps: 250, batch_size: 16, learning_rate: 0.0015, decay: one-cycle, checks: 5}
