"""The networks that we train and ship."""
