# The network published for Modi and Devanagari handwriting: about 175,000 parameters.
view: {name: glyph, size: 32, pen: 0.07}
network:
  name: unpadded
  blocks: [[32, 64], [128, 64]]
  block_dropout: 0.3
  dense: [64]
  dropout: 0.5
augmentation:
  strength: 0.5
  rotation: 10
  shear: 10
  zoom: 0.1
  shift: 0.06
  stroke_width: 0.6
schedule:
  steps: 30000
  batch_size: 32
  optimizer: adam
  learning_rate: 0.005
  decay: plateau
  checks: 60
  patience: 10
  class_balance: 0
profiles:
  quick:
    schedule: {steps: 4500, decay: one-cycle, checks: 5, patience: null}
  sample:
    schedule: {steps: 300, decay: one-cycle, checks: 3, patience: null}
