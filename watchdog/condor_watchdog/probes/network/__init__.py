"""What a job exchanges over TCP, on connections that last and on those that close between two ticks."""
