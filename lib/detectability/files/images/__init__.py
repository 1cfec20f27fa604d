"""From a path to regions of images. Every command takes the same steps, in this order.

1. `finding` lists the files at the path, and `formats` says what kind each one is. If the path
   leads to a zip, `archives` unpacks it first.
2. `headers` reads their headers, through the module of their format. No pixel is read yet.
3. `opening` chooses the one `Stack` that they make, and `cases` divides it into volumes if it holds
   any. `matching` turns it to agree with another stack, and `slices` picks some of its images.
4. `regions` reads the pixels, one image at a time, and keeps the regions that were asked for.
"""
