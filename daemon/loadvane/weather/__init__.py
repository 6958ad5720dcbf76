"""Weather for sites that ask for it, from Open-Meteo."""
