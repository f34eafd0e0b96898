"""What running code needs: calls, dynamic state, costs and the sandbox's door."""
