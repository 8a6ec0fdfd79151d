"""The code behind `tidy`: archive, sort, refile or split Org subtrees in bulk."""
