import sys

from tools.reference import pages
from tools.reference.fields import UndescribedError

try:
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
        print(f"Wrote {path}")
except UndescribedError as error:
    sys.exit(str(error))
