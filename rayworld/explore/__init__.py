"""Go-Explore: an archive of the places reached so far, and explorers that return to them and go on."""
