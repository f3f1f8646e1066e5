vars:
  # On Windows, `paleotype init` writes `paleotype stage` here, which needs an activated environment.
  - stage: sh stage.sh
  - project_format: 2

stages:
  ingest:
    desc: Bring data.dvc up to date with data/, and list the labelled pages.
    cmd: ${stage} ingest
    # A dependency on data/ would fail in a fresh clone, where this stage has to fetch it.
    always_changed: true
    outs:
      - outputs/ingested.jsonl: {persist: true}
      - outputs/experiment.txt: {persist: true}
      - outputs/version.txt: {persist: true}
      - outputs/starting-weights.txt: {persist: true}

  configure:
    desc: Check every setting, and give each model its own, so that a change re-runs only that model.
    cmd: ${stage} configure
    deps:
      - configs/models
      - ${sweep.space}
      - outputs/starting-weights.txt
      - outputs/version.txt
    params:
      - params.yaml:
    outs:
      - outputs/plans

  audit:
    desc: Name unreadable images, and tie near-duplicates together.
    cmd: ${stage} audit
    deps:
      - outputs/ingested.jsonl
      - outputs/version.txt
    params:  # for the shortcut score
      - seed
      - split
    outs:
      - outputs/audit
      - outputs/audited.jsonl

  split:
    desc: Split by book. Training and sweeps are given the part without the test books.
    cmd: ${stage} split
    deps:
      - outputs/audited.jsonl
      - outputs/version.txt
    params:
      - seed
      - split
    outs:
      - outputs/split.jsonl
      - outputs/training.jsonl

  prepare:
    foreach: ${models}
    do:
      desc: Decode each page once into the cache.
      cmd: ${stage} prepare ${item}
      deps:
        - outputs/training.jsonl
        - outputs/plans/${item}/view.yaml
        - outputs/version.txt
      outs:
        - outputs/prepared/${item}.txt

  sweep:
    foreach: ${models}
    do:
      desc: Search the keys that are `auto`, for the models in sweep.models.
      cmd: ${stage} sweep ${item}
      deps:
        - outputs/training.jsonl
        - outputs/prepared/${item}.txt
        - outputs/plans/${item}/sweep.yaml
        - outputs/version.txt
      outs:
        - outputs/winners/${item}.yaml

  train:
    foreach: ${models}
    do:
      desc: Fit on the training books and calibrate on the validation books, or by folds.
      cmd: ${stage} train ${item}
      deps:
        - outputs/training.jsonl
        - outputs/prepared/${item}.txt
        - outputs/plans/${item}/config.yaml
        - outputs/winners/${item}.yaml
        - outputs/version.txt
      params:
        - folds
      outs:
        - outputs/models/${item}.onnx
        - outputs/validations/${item}.json
      plots:
        - outputs/curves/${item}.json: {x: step, y: val_loss, title: Validation loss}

  evaluate:
    foreach: ${models}
    do:
      desc: Score the model file on the test books.
      cmd: ${stage} evaluate ${item}
      deps:
        - outputs/split.jsonl
        - outputs/models/${item}.onnx
        - outputs/version.txt
      outs:
        - outputs/evaluations/${item}.json
      metrics:
        - outputs/metrics/${item}.json
      plots:
        - outputs/answers/${item}.json: {template: confusion, x: answer, y: label, title: Test pages}

  compare:
    desc: Compare the models, recommend one, and make it the champion.
    cmd: ${stage} compare
    deps:
      - outputs/evaluations
      - outputs/validations
      - outputs/models
      - outputs/version.txt
      # So that an experiment reaches MLflow under its name even if it trains nothing new.
      - outputs/experiment.txt
    params:
      - models
    outs:
      - outputs/comparison
