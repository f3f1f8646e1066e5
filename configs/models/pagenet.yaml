# patchnet's network on the whole page in grey, for scans too small to show letters. It goes by the look of
# a page, so judge it on unseen books.
view: {name: page, size: 160, threshold: false}
network:
  name: backbone
  backbone: resnet18.a1_in1k
  stages: 3
  pooling: covariance
  dropout: 0.2
augmentation:
  strength: 0.5
  rotation: 12
  shear: 6
  zoom: 0.2
  shift: 0.08
  gamma: 0.6
  brightness: 0.25
  blur: 1.4
schedule:
  steps: 5000
  batch_size: 32
  learning_rate: 0.001
  weight_decay: 0.05
  label_smoothing: 0.1
profiles:
  quick:
    schedule: {steps: 800, batch_size: 16}
  sample:
    schedule: {steps: 100, batch_size: 16, checks: 4}
