"""What the commands tell a practitioner: the selection, its uncertainty, and whether it helped."""
