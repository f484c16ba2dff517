"""The hosted model that errors name as an example."""

EXAMPLE_MODEL = "openai/gpt-6-luna"
