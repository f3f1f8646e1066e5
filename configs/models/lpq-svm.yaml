# An SVM, on local phase quantisation histograms.
view: {name: texture, size: 160, windows: [3, 7, 11, 21]}
classifier: {name: svm, cost: 100, gamma: 0.15}
