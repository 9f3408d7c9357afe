"""The daemon that ticks every running job, where the starter's hook does not."""
