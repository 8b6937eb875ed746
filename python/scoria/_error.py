class Error(Exception):
    """A failure of scoria, as one line that names the cause and the remedy.

    `kind` is "invalid_argument", "not_found", "bad_file", "unsupported", "context_overflow", "out_of_memory", "io" or
    "device".
    """

    __module__ = "scoria"

    def __init__(self, message: str, kind: str) -> None:
        super().__init__(message, kind)  # both, so that it survives pickling
        self.kind = kind

    def __str__(self) -> str:
        return str(self.args[0])
