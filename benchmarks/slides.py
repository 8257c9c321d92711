"""Time and memory of `slicechat analyze`: slides.py SLIDE[=MPP]…"""

import sys
import tempfile
from pathlib import Path

from measuring import report, slicechat

if __name__ == "__main__":
    for argument in sys.argv[1:]:
        slide, _, mpp = argument.partition("=")
        with tempfile.TemporaryDirectory() as home:
            scale = ("--mpp", mpp) if mpp else ()
            ((seconds, line),), peak_gb = slicechat(Path(home), "analyze", slide, *scale)
        measured = {key: line[key] for key in ("tiles", "tissue_mm2", "stain")}
        report("analyze", slide=slide, **measured, seconds=seconds, peak_gb=peak_gb)
