from .images import read_images as read_images
from .lenses import read_lens as read_lens
from .lenses import write_lens as write_lens
from .scanners import read_scan as read_scan
