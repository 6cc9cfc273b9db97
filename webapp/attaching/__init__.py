"""A folder of Parquet files that stays where it is: its working part, and its sums for the estimates."""
