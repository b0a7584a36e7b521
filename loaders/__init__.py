"""PyTorch Datasets."""
