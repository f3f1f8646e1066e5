"""Why a model answers as it does, as pictures. Only ascent and augmentation need torch."""
