# `auto` keeps the value in the model's config, unless a sweep finds a clearly better one.

models: [patchnet, lpq-svm, vgg-patches, baseline, efficientnet, vgg]  # files in configs/models
profile: sample  # sample for a trial, quick for real scans on a laptop, full for a GPU
seed: 0
strength: auto  # of augmentation for every model, from 0 to 1
folds: auto  # 5 scores and calibrates on all but the test books; `auto` does so for models that train quickly

split:
  by: book  # `page` splits at random, which scores recognising the book as much as the script
  validation: 0.15
  test: 0.2

# Any key of a model's config can stand here.
overrides:
  patchnet:
    augmentation: {strength: auto}
    probe: {penalty: auto}
  lpq-svm:
    classifier: {cost: auto, gamma: auto}
  vgg-patches:
    augmentation: {strength: auto}
    schedule: {steps: auto, learning_rate: auto}
  baseline:
    augmentation: {strength: auto}
    schedule: {steps: auto, learning_rate: auto}
  efficientnet:
    augmentation: {strength: auto}
    schedule: {steps: auto, learning_rate: auto}
  vgg:
    augmentation: {strength: auto}
    schedule: {steps: auto, learning_rate: auto}

sweep:
  models: [patchnet]
  trials: 3  # for each model; 0 skips the sweep
  space: configs/sweeps/strength.yaml
