# The default space of the classifier of this name.
classifier.penalty: {low: 0.0001, high: 10, log: true}
classifier.hidden: {choices: [[64, 32], [128, 64], [256, 128]]}
