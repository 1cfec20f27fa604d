from .conditions import compare_images as compare_images
from .conditions import measure_images as measure_images
from .doses import measure_doses as measure_doses
from .images import read_images as read_images
from .lenses import read_lens as read_lens
from .lenses import write_lens as write_lens
from .scanners import read_scan as read_scan
from .setup import Setup as Setup
