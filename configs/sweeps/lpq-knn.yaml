# The default space of the classifier of this name.
classifier.neighbours: {low: 1, high: 15, log: true}
classifier.components: {low: 16, high: 256, log: true}
