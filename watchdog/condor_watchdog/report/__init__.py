"""What others get to read: results, reasons and evidence, and their way to the job's ad."""
