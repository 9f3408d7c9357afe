"""What the job's threads wait for."""
