"""Rules over two parsed texts, which veto a merge or find a conflict."""
