"""Work sent to Ray. Only tuning and ray_address import it."""
