# DeepScript: a grey VGG on crops of the page at half scale. Batch norm is added, so that it learns in
# far fewer steps.
view: {name: crops, size: 150, scale: 0.5, inputs: 30, training_inputs: 30, margin: 0.4}
network:
  name: convnet
  blocks: [[64, 64], [128, 128, 128], [256, 256, 256]]
  pooling: flatten
  dense: [1048, 1048]
  dropout: 0.5
augmentation:
  # At this strength: zoom 0.75 to 1.25, ±10°, shear ±15°, shifts of 12 of the 210 cached pixels.
  strength: 0.5
  zoom: 0.5
  rotation: 20
  shear: 30
  shift: 0.114
schedule:
  steps: 20000
  batch_size: 30
  optimizer: nesterov
  learning_rate: 0.01
  decay: halving
  checks: 50
  halve_every: 10
  patience: 15
  class_balance: 0
profiles:
  quick:
    network: {blocks: [[8, 8], [16, 16, 16], [32, 32, 32]], pooling: mean, dense: [128, 128], dropout: 0.1}
    schedule: {steps: 900, batch_size: 16, optimizer: adam, learning_rate: 0.004, decay: one-cycle, checks: 10}
  sample:
    view: {inputs: 8, training_inputs: 8}
    network: {blocks: [[8, 8], [16, 16, 16], [32, 32, 32]], pooling: mean, dense: [128, 128], dropout: 0.1}
    schedule: {steps: 200, batch_size: 16, optimizer: adam, learning_rate: 0.004, decay: one-cycle, checks: 5}
