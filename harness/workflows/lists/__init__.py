"""The items behind any figure: one list, whether they are a verdict's, a run's, an audit's or a leaderboard's."""
