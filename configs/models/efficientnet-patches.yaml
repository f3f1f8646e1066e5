# EfficientNet-B0, trained end to end on patches of text at one size of letter. Its last stages see more
# than a patch holds, so they are left out.
view:
  name: patches
  size: 80
  line_height: 24
  inputs: 24
  first_inputs: 8
  training_inputs: 48
  margin: 0.4
network:
  name: backbone
  backbone: efficientnet_b0.ra_in1k
  stages: 3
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
  steps: 10000
  batch_size: 32
  learning_rate: 0.003
  weight_decay: 0.05
  label_smoothing: 0.1
  class_balance: 0.3
  turned: 0.12
profiles:
  quick:
    schedule: {steps: 1300, batch_size: 24, checks: 5}
  sample:
    view: {inputs: 12, training_inputs: 16}
    schedule: {steps: 200, batch_size: 16, checks: 4}
