"""Tells scikit-build-core where cubinet's CMake package is. The commands do not use Python."""
