format: jb-book
root: book/observers/detection-task
chapters:
  - file: book/reference/notation
  - file: book/reference/bibliography
