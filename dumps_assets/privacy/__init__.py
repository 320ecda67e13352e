"""Every rule about what may be shown, and what each wiki has hidden."""
