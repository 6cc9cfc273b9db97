"""What training reads and stores."""
