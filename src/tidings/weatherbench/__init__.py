"""WeatherBench's scores and ladder of baselines, for any gridded series."""
