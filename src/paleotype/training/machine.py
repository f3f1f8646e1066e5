from paleotype.training.devices import mixed_precision as mixed_precision
