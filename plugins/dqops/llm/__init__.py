"""The LLM port: the only way to call a language model, with consent, caps and accounting."""
