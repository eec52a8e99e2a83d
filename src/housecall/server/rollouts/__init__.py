"""Gates for rollout controllers. They wait ten seconds at most, so each call is answered from the latest look."""
