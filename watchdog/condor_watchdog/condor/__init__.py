"""The formats and protocols of HTCondor."""
