"""What lasts between ticks: the job's state folder, and the way to JSON and back."""
