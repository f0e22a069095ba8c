"""Starts targets when the scheduler says so. It does not know what is done to one."""
