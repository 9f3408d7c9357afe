"""What lasts between ticks: the job's state folder, the notes for the node's check, and the way to JSON and back."""
