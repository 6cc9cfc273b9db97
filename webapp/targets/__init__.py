"""The candidates or parties that items are about."""
