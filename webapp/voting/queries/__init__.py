"""The statements of a click."""
