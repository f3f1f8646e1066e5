# Any key of a model's config, with `low` and `high` (and `log: true`), or with `choices`.
augmentation.strength: {low: 0, high: 1}
