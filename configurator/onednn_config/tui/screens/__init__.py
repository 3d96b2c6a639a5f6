"""The main screen, and the dialogs, which are imported when they are first opened."""
