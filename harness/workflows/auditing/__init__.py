"""Gathering what each judge says in an audit, from recorded judgments and live calls."""
