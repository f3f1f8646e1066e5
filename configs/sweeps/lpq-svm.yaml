# The default space of the classifier of this name.
classifier.cost: {low: 1, high: 1000, log: true}
classifier.gamma: {low: 0.05, high: 5, log: true}
