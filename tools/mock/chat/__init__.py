"""The mock's Chat Completions endpoint. It has rules and a wire format of its own, around the same model."""
