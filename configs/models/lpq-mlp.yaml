# A network with two hidden layers, on local phase quantisation histograms.
view: {name: texture, size: 160, windows: [3, 7, 11, 21]}
classifier: {name: mlp, standardise: true, hidden: [128, 64], penalty: 0.1}
