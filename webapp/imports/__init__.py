"""Files into a project: uploads, importing and taking back."""
