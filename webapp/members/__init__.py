"""Who takes part in a project: invitations, rosters, roles and quotas."""
