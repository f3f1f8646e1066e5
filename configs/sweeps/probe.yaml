# For a linear probe, such as patchnet: each family of augmentation, and the penalty of the fit.
augmentation.geometry: {low: 0, high: 1}
augmentation.ink: {low: 0, high: 1}
augmentation.noise: {low: 0, high: 1}
probe.penalty: {low: 0.003, high: 0.3, log: true}
