# `paleotype pretrain`: the first half of a ResNet-18 learns which rendered letter is where.
view:
  name: patches
  size: 80
  line_height: 24
  inputs: 8
network:
  name: backbone
  backbone: resnet18.a1_in1k
  stages: 3
  dense: [256]
  dense_batch_norm: true
augmentation:
  strength: 0.45
  geometry: 0
  gamma: 0.8
  brightness: 0.2
  stroke_width: 0.3
  show_through: 0.6
  binarise: 0.25
  blur: 1.8
  grain: 0.12
  jpeg: 0.9
schedule:
  steps: 60000
  batch_size: 24
  learning_rate: 0.004
  weight_decay: 0.05
profiles:
  quick:
    schedule: {steps: 9000}
  sample:
    schedule: {steps: 200}
