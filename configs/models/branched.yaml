# Character, font, bold and italic from one glyph: two branches that merge, and split again into a tower
# for each head. Its collection is `paleotype render --kind glyphs`.
view: {name: glyph, size: 64, frame: 0.66}  # size tells c from C, so a small glyph stays small
heads:
  font: {kind: single, weight: 1.5}
  bold: {kind: single}
  italic: {kind: single}
network:
  name: branched
  branches: [[[32]], [[32, 32, 32]]]
  blocks: [[96, 96, 96], [192, 192, 192], [256, 256, 256]]
  towers: {label: [256], font: [256, 128], bold: [32], italic: [64]}
augmentation:
  # The collection brings its own noise and turns. No blur, grain or JPEG, so that scans are a fair test.
  strength: 0.5
  rotation: 16
  shift: 0.08
schedule:
  steps: 40000
  batch_size: 128
  learning_rate: 0.006
  weight_decay: 0.05
  label_smoothing: 0.05
  class_balance: 0
profiles:
  quick:
    view: {size: 32}
    network: {branches: [[[16]], [[16, 16]]], blocks: [[64, 64, 64], [128, 128, 128]]}
    schedule: {steps: 6000, batch_size: 64, checks: 5}
  sample:
    view: {size: 32}
    network: {branches: [[[16]], [[16, 16]]], blocks: [[64, 64, 64], [128, 128, 128]]}
    schedule: {steps: 200, batch_size: 64, checks: 2}
