"""Whether objects are ready, why they are not, and when waiting is pointless."""
