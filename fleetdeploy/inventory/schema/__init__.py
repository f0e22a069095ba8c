"""Every key of an inventory, with its type. A new key starts here."""
