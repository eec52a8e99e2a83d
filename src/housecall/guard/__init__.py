"""The one door to production: policy, approval, limits, verification and audit."""
