"""The leaderboard: results from many runs, and the pages made from them."""
