"""The node's check, which the startd runs as a cron job, and the notes by which it and the ticks hear of each other."""
