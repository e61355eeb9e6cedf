"""What every layer may use. It knows neither the database nor the configuration."""
