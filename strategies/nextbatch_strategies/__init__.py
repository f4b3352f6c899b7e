"""The mathematics of nextbatch: arrays in, row indices and predictions out."""
