"""Two services to compare ours with: what a good engineer would write in a day.

Each sends a message for each job, has a route for batches, scores with this project's library,
and packs a job's ranks into one row. Neither has keys, events, limits or fair shares.
"""
