from .lenses import draw_layout as draw_layout
from .lenses import draw_spot as draw_spot
from .style import COLOURS as COLOURS
from .style import error_bars as error_bars
from .style import panels as panels
from .style import show_image as show_image
from .style import use_style as use_style
