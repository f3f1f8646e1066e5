# For a network that Lightning trains: each family of augmentation, and the learning rate.
augmentation.geometry: {low: 0, high: 1}
augmentation.ink: {low: 0, high: 1}
augmentation.noise: {low: 0, high: 1}
schedule.learning_rate: {low: 0.0001, high: 0.01, log: true}
