"""Making the calls that a log still lacks: scheduling, retries, pacing, budget and executors."""
