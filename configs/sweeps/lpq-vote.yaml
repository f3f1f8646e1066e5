# The default space of the classifier of this name.
classifier.neighbours: {low: 1, high: 15, log: true}
classifier.cost: {low: 1, high: 1000, log: true}
