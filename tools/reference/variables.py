"""The environment variables that change what Housecall does. A test finds any that the code reads and this lacks."""

VARIABLES = (
    (
        "HOUSECALL_HOME",
        "The folder that holds the configuration and all state. Default: `$XDG_DATA_HOME/housecall`, or "
        "`~/.local/share/housecall`; on macOS, `~/Library/Application Support/housecall`.",
    ),
    ("HOUSECALL_DATABASE_URL", "A PostgreSQL address. It wins over `database.url`."),
    (
        "HOUSECALL_TOKEN",
        "An admin's token for `serve` and `mcp --http`, which is never stored. Use 20 characters or more.",
    ),
    (
        "HTTPS_PROXY HTTP_PROXY ALL_PROXY NO_PROXY",
        "The proxy for sources, models and channels. `NO_PROXY` takes names, and ranges such as `10.0.0.0/8`. "
        "Loopback never goes through one.",
    ),
    ("SSL_CERT_FILE SSL_CERT_DIR", "The certificates to trust where no `ca_file` is given."),
    ("KUBECONFIG", "The kubeconfig files, where no `kubeconfig` is given."),
    ("KUBERNETES_SERVICE_HOST KUBERNETES_SERVICE_PORT", "In a pod with no kubeconfig: where the cluster is."),
    ("SSH_AUTH_SOCK", "The agent for a `shell` connection that names no key."),
    ("HF_ENDPOINT", "A mirror of Hugging Face, for `models pull`."),
    ("NO_COLOR", "Print no colour, even on a terminal. `TERM=dumb` also turns off bold text and the spinner."),
    ("FORCE_COLOR", "Print colour even into a pipe."),
    ("COLUMNS", "The width of reports and of help. Default: the terminal's, or 80."),
)
