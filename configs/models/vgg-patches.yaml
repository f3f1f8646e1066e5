# A grey VGG with batch norm, trained from nothing on patches of text at one size of letter.
view:
  name: patches
  size: 64
  line_height: 24
  inputs: 32
  first_inputs: 10
  training_inputs: 64
  margin: 0.4
network:
  name: convnet
  blocks: [[64, 64], [128, 128, 128], [128, 128, 128]]
  pooling: covariance
  dropout: 0.2
augmentation:
  strength: 0.5
  rotation: 4
  shear: 10
  zoom: 0.45
  shift: 0.16
  gamma: 0.8
  brightness: 0.2
  stroke_width: 0.6
  show_through: 0.4
  binarise: 0.25
  blur: 2.0
  grain: 0.1
  jpeg: 0.4
schedule:
  steps: 20000
  batch_size: 32
  learning_rate: 0.003
  weight_decay: 0.05
  label_smoothing: 0.1
  class_balance: 0.3
  turned: 0.12
profiles:
  quick:
    network: {blocks: [[16], [32, 32], [64, 64]]}
    schedule: {steps: 3000, batch_size: 24, checks: 6}
  sample:
    view: {inputs: 12, training_inputs: 16}
    network: {blocks: [[16], [32, 32], [64, 64]]}
    schedule: {steps: 400, batch_size: 16, checks: 4}
