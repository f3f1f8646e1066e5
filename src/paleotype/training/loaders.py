from paleotype.training.devices import CoreThreads as CoreThreads
