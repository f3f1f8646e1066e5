# The nearest neighbour, on local phase quantisation histograms.
view: {name: texture, size: 160, windows: [3, 7, 11, 21]}
classifier: {name: knn, neighbours: 1}
