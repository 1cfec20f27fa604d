"""DICOM, through pydicom.

`frames` reads a file's headers, with the help of `tags`, `scales` and `kinds`. `series` chooses the
frames that make up a stack and puts them in order, and `pixels` decodes them.
"""
