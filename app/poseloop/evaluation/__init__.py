"""Scores the whole product on labelled sets."""
