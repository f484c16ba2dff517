"""From records to frozen results. Nothing here calls a model or prints."""
