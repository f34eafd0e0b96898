"""What running code needs: calls, dynamic state, budgets and the sandbox's door."""
