"""The terms that every layer shares: months, periods, predictands and units. Light to import."""
