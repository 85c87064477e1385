"""What `drain`, `cordon`, `uncordon` and `rebalance` do. They ask and watch; the controller does the moving."""
