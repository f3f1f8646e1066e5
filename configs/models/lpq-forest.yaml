# A random forest, on local phase quantisation histograms.
view: {name: texture, size: 160, windows: [3, 7, 11, 21]}
classifier: {name: forest, trees: 100}
