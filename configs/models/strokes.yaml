# glyphnet with a second head for stroke primitives, whose targets come from a table by class.
view: {name: glyph, size: 32, pen: 0.07, isolate: true}
heads:
  strokes: {kind: multi, table: strokes.csv, weight: 4}
network:
  name: residual
  blocks: [[32, 32], [64, 64, 64], [96, 96, 96]]
  dropout: 0.1
augmentation:
  strength: 0.5
  rotation: 20
  shear: 24
  zoom: 0.2
  shift: 0.1
  stretch: 0.5
  wobble: 0.1
  stroke_width: 1.0
schedule:
  steps: 10000
  batch_size: 64
  learning_rate: 0.006
  weight_decay: 0.05
  label_smoothing: 0.1
profiles:
  quick:
    schedule: {steps: 800, checks: 2}
  sample:
    schedule: {steps: 200, checks: 2}
