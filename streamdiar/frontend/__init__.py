"""From samples to statistics: features, voice activity and short fixed-length segments."""
