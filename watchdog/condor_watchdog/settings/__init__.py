"""What a setting is, the kinds of value, and the settings that belong to no one rule."""
