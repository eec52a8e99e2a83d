"""How often the gate stops bad releases and lets good ones through, beside a Mann-Whitney judge."""
