"""The calendar: cron times, maintenance windows and freezes."""
