# The default space of the classifier of this name.
classifier.trees: {low: 50, high: 500, log: true}
