"""What risk and protection share: coded columns, the roles of columns, and structural zeros."""
