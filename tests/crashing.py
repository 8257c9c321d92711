"""Commands whose worker dies on some slides. Workers import this module by name."""

import os
import signal
import time

from slicechat.batch import workers
from slicechat.cli.report import Report
from slicechat.cli.slides import Analyze


class Crashing:
    def analyse(self, slide, progress):
        if slide.path.stem == "crash":
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        if slide.path.stem == "raise":
            raise RuntimeError("a fault in a library")
        if slide.path.stem == "hang":
            workers.STALLED_SECONDS = 0.1
            progress("Hanging", 0, 1)
            time.sleep(600)
        return super().analyse(slide, progress)


class CrashingAnalyze(Crashing, Analyze):
    pass


class CrashingReport(Crashing, Report):
    pass
