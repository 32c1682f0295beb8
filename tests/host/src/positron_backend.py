"""Behaves as Positron's matplotlib_backend/console.py does.

A figure's plot opens as the figure is made, outlasts `close`, and stays current between cells.
"""

import io

import matplotlib
from IPython import get_ipython
from matplotlib._pylab_helpers import Gcf
from matplotlib.backend_bases import FigureManagerBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from positron_kernel import Plot

matplotlib.interactive(True)


class FigureManager(FigureManagerBase):
    def __init__(self, canvas, num):
        super().__init__(canvas, num)
        self.plot = Plot(canvas.render)
        get_ipython().kernel.plots_service._plots.append(self.plot)

    def show(self):
        self.plot.tell("show")

    @classmethod
    def pyplot_show(cls, *, block=None):
        if Gcf.get_active():
            Gcf.get_active().show()


class FigureCanvas(FigureCanvasAgg):
    manager_class = FigureManager
    _pixels = None

    def draw(self):
        super().draw()
        if self._pixels is not None and not self.is_saving() and self._note_pixels():
            self.manager.plot.tell("update")

    def render(self):
        png = io.BytesIO()
        self.figure.savefig(png, format="png", dpi=50)
        FigureCanvasAgg.draw(self)
        self._note_pixels()
        return png.getvalue()

    def _note_pixels(self):
        before, self._pixels = self._pixels, hash(bytes(self.buffer_rgba()))
        return before != self._pixels
