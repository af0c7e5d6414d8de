"""The Ray Train and DeepSpeed loop, and the Ray Tune sweep."""
