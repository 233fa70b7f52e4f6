"""From files, presets and keywords to validated jobs."""
