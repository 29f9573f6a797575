"""The config as typed settings. Every start parses it, so nothing here imports anything heavy."""
