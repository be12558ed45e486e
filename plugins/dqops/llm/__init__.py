"""The model port: the one way to a language model, behind consent, caps and accounting."""
