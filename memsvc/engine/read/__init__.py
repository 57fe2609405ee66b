"""The RPCs that read memories: Recall, Brief, Get, List and Stats."""
