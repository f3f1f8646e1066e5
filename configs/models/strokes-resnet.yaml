# Stroke primitives from a frozen ResNet-50: only the layers after it learn.
view: {name: glyph, size: 128, pen: 0.07}
heads:
  strokes: {kind: multi, table: strokes.csv, weight: 4}
network:
  name: backbone
  backbone: resnet50.a1_in1k
  frozen: 1.0
  dense: [256]
  dense_batch_norm: true
  dropout: 0.2
augmentation:
  strength: 0.5
  rotation: 10
  zoom: 0.1
  shift: 0.06
schedule:
  steps: 5000
  batch_size: 32
  learning_rate: 0.003
  weight_decay: 0.05
profiles:
  quick:
    view: {size: 64}
    schedule: {steps: 300, checks: 1}
  sample:
    view: {size: 64}
    schedule: {steps: 40, checks: 1}
