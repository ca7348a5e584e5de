"""Data, teachers, networks and training loops: the only package that imports torch."""
