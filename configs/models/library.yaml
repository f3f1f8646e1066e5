# The bundled model: patchnet, promising more of a route than of the names below it.
view:
  name: patches
  size: 96
  line_height: 24
  inputs: 16
  first_inputs: 6
  training_inputs: 32
  margin: 0.4
network:
  name: backbone
  backbone: resnet18.a1_in1k
  stages: 2
  start: letters
  frozen: 1.0
  pooling: covariance
augmentation:
  strength: 0.5
  rotation: 4
  shear: 10
  zoom: 0.45
  shift: 0.12
  gamma: 0.8
  brightness: 0.2
  stroke_width: 0.6
  show_through: 0.4
  binarise: 0.25
  blur: 2.0
  grain: 0.1
  jpeg: 0.4
probe:
  penalty: 0.03
  class_balance: 0.3
route_precision: 0.99
