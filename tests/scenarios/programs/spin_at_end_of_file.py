import os
from pathlib import Path

Path("input.dat").write_text("1\n")
source = os.open("input.dat", os.O_RDONLY)
while b"end" not in os.read(source, 100):
    pass
