"""The node's check, which the startd runs as a cron job."""
