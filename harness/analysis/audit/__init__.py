"""The figures of an audit, from judgments of pairs or of samples alike."""
