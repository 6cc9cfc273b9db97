"""What a study aims for, and what that takes."""
