"""The one way in which the commands, the Python interface and the web view read stored forecasts."""
