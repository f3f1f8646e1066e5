# The majority of lpq-knn, lpq-forest and lpq-svm, on local phase quantisation histograms.
view: {name: texture, size: 160, windows: [3, 7, 11, 21]}
classifier: {name: vote, neighbours: 1, trees: 100, cost: 100, gamma: 0.15}
