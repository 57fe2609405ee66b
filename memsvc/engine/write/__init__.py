"""The RPCs that write memories (Store, Update, Split and Undo), and the erasing for Forget."""
