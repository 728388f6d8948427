"""The app's work, without HTTP: scans, their settings, labels and corrections, and the jobs on them."""
