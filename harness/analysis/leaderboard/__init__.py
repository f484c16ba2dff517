"""The analyses behind a leaderboard."""
